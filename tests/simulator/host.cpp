#include "tests/simulator/host.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace mayfly::raft {

Host::Host(World& world, MemberId member, SkewedClock clock, const Entry* file, Membership membership)
    : world_(world),
      clock_(clock),
      replica_{Node(world.options, {.self = {member, {world.dice.next(), world.dice.next()}},
                                    .position = file->position,
                                    .membership = std::move(membership),
                                    .seed = world.dice.next(),
                                    .now = clock.read(world.network.now())})},
      commit_(file->position.index) {
  appendUpTo(file, 0);
  world_.history.started(replica_);
  narrate("starts");
}

Host::~Host() {
  narrate("stops");
  world_.history.stopped(replica_);
}

void Host::narrate(std::string_view event) const {
  if (!world_.narrates) return;
  const auto nameOf = [](Process process) {
    return fmt::format("{}:{:03x}", process.member, process.incarnation.low >> 52);
  };
  std::string list;
  for (const Member& member : node().membership().members) {
    list += fmt::format(fmt::runtime(member.votes ? " {}" : " ({})"), nameOf(member.process()));
  }
  const Position last = node().log().last();
  fmt::print("{:>6} ms  {} {:<9} term {}, log {}/{}, commit {}, list{}\n", world_.network.now(), nameOf(node().self()),
             event, static_cast<int64_t>(node().term()), static_cast<int64_t>(last.term), last.index,
             node().commitIndex(), list);
}

void Host::pauseUntil(Millis time) {
  pausedUntil_ = time;
  wakeTime_ = time;
}

void Host::tick() {
  const Now now = clock_.read(world_.network.now());
  const bool due = now.steady >= node().deadline();
  replica_.node.tick(now);
  if (due) carryOut(nullptr);
}

void Host::wake() {
  reportWrites();
  for (auto pin = pins_.end(); (pin = std::ranges::find(pins_, false, &PinnedImage::announced)) != pins_.end();) {
    pin->announced = true;
    feed([&, resync = pin->resync](Node& node) { node.pinned(resync, world_.dice.between(1, 6)); });
  }
}

void Host::receive(const Packet& packet) {
  tick();
  replica_.node.receive(packet.message);
  carryOut(&packet);
}

const Entry* Host::write(uint64_t bytes) {
  if (!takesWrites_) return nullptr;
  unreportedBytes_ += bytes;
  return replica_.entries.emplace_back(world_.history.write(lastEntry(), node().term(), era_, nullptr));
}

void Host::tellOfWrites() {
  if (unreportedBytes_ == 0) return;
  const Position last = lastEntry()->position;
  replica_.node.appended(last.term, last.index, std::exchange(unreportedBytes_, 0));
}

void Host::reportWrites() {
  feed([&](Node&) { tellOfWrites(); });
}

void Host::read() {
  feed([&](Node& node) {
    if (const auto id = node.requestRead()) reads_.push_back({*id, world_.history.tip()});
  });
}

void Host::compact() {
  feed([&](Node& node) { node.compacted(commit_ - std::min<LogIndex>(commit_, world_.dice.between(0, 5))); });
}

void Host::carryOut(const Packet* received) {
  for (Output& output = replica_.node.output();;) {
    if (output.steppedDown) {
      narrate("resigns");
      reads_.clear();
      unreportedBytes_ = 0;
    }
    if (output.truncateAfter) truncateAfter(*output.truncateAfter);
    if (output.appendFrom) appendUpTo(received->payload, *output.appendFrom);
    if (output.discardStaged) staged_.clear();
    if (output.stageChunk) stage(output, *received);
    if (output.won) {
      narrate(*output.won >= Ballot::Founding ? "founds" : "wins");
      era_ = world_.history.checkWinner(replica_, *output.won);
    }
    checkState();
    sendMessages(output);
    for (const Read& read : output.confirmedReads) finishRead(read);
    MembershipRef proposal = std::move(output.proposal);
    output.clear();
    if (!proposal) break;
    tellOfWrites();
    // A sole voter has just committed those writes under the list that is about to be replaced.
    checkState();
    replica_.entries.push_back(world_.history.write(lastEntry(), node().term(), era_, std::move(proposal)));
    replica_.node.appendedProposal();
    narrate("proposes");
  }
  takesWrites_ = node().acceptsWrites();
  wakeTime_ = clock_.trueTimeOf(node().deadline());
}

void Host::truncateAfter(LogIndex index) {
  demand(index >= commit_, "a host is asked to undo only what it can");
  if (index < lastEntry()->position.index) ++world_.tally["rollbacks"];
  replica_.entries.resize(index + 1);
}

void Host::appendUpTo(const Entry* last, LogIndex first) {
  auto& entries = replica_.entries;
  demand(first == entries.size(), "entries arrive without a gap");
  entries.resize(last->position.index + 1);
  for (LogIndex index = entries.size(); index-- > first; last = last->parent) entries[index] = last;
  demand(first == 0 || last == entries[first - 1], "logs that share a position share everything before it");
}

void Host::stage(const Output& output, const Packet& packet) {
  const auto& chunk = std::get<Chunk>(packet.message.body);
  demand(chunk.number == staged_.size() && (staged_.empty() || staged_.back().image == chunk.image),
         "the chunks of one image are staged in order");
  staged_.push_back(chunk);
  if (!output.installStaged) return;
  demand(staged_.size() == chunk.count, "only a whole image is installed");
  demand(packet.payload->position > lastEntry()->position, "a resync never lowers a log");
  staged_.clear();
  replica_.entries.clear();
  appendUpTo(packet.payload, 0);
  commit_ = 0;
  ++world_.tally["resyncs"];
  narrate("resyncs");
}

void Host::checkState() {
  const Position last = node().log().last();
  demand(unreportedBytes_ > 0 || last == lastEntry()->position, "the core and its host agree on the log");
  const Membership& inForce = *lastEntry()->membership;
  demand(last.index == 0 || &inForce == &node().membership() || inForce == node().membership(),
         "the log's last list is in force");
  if (node().commitIndex() == commit_) return;
  demand(node().commitIndex() > commit_, "only a resync lowers the commit index");
  commit_ = node().commitIndex();
  narrate("commits");
  if (std::holds_alternative<Leader>(node().role())) world_.history.checkCommit(replica_);
  demand(committedEntry()->committed, "a follower commits only what a leader has committed");
}

void Host::sendMessages(Output& output) {
  for (const Pin& pin : output.pins) {
    demand(replica_.entries[pin.snapshot]->committed, "a snapshot holds only committed entries");
    pins_.push_back({pin.resync, replica_.entries[pin.last]});
  }
  for (const ResyncId resync : output.unpins) {
    std::erase_if(pins_, [&](const PinnedImage& pin) { return pin.resync == resync; });
  }
  for (Message& message : output.messages) {
    const Entry* payload = nullptr;
    if (const auto* append = std::get_if<Append>(&message.body)) {
      payload = replica_.entries.at(append->last.index);
    } else if (const auto* chunk = std::get_if<Chunk>(&message.body)) {
      const auto pin = std::ranges::find(pins_, chunk->resync, &PinnedImage::resync);
      demand(pin != pins_.end(), "chunks come from a pinned image");
      payload = pin->last;
    }
    world_.network.send({std::move(message), payload});
  }
}

void Host::finishRead(const Read& read) {
  demand(!reads_.empty() && reads_.front().id == read.id, "reads are confirmed once, in order");
  const Entry* mustSee = reads_.front().mustSee;
  demand(replica_.holds(mustSee) && read.index >= mustSee->position.index, "a read sees every acknowledged write");
  demand(read.index <= commit_, "a read sees only committed writes");
  reads_.erase(reads_.begin());
  ++world_.tally["reads"];
}

}  // namespace mayfly::raft
