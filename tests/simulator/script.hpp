// Script: one real Node, member 0, among peers whose lines the test speaks. Each step forgets the previous step's
// output, and appends whatever the node proposes. For one thread.
#pragma once

#include <array>

#if __has_include(<catch2/generators/catch_generators.hpp>)
#include <catch2/generators/catch_generators.hpp>
#endif

#include "tests/simulator/cluster.hpp"
#include "tests/unit/support.hpp"

namespace mayfly::raft {

// Later than any term that a script makes up.
constexpr Millis kCalendar = 1'000'000;
constexpr Options kScriptOptions{.batchBytes = 400, .windowBytes = 800, .windowChunks = 2, .uncommittedBytes = 2000};
constexpr Millis kElectionTimeout = kScriptOptions.electionTimeout;

inline Position at(int64_t term, LogIndex index) { return {Term{term}, index}; }

class Script {
 public:
  // Every peer is in the view, except the `unmet` last ones.
  explicit Script(Membership membership = seedOf(3), Position file = {}, size_t unmet = 0);

  Node& node() { return node_; }
  const Output& output() { return node_.output(); }
  Millis now() const { return now_; }
  Position last() const { return node_.log().last(); }
  bool leads() const { return std::holds_alternative<Leader>(node_.role()); }
  // The running incarnation.
  Process process(MemberId member) const { return {member, {member + 1, restarts_[member]}}; }
  // The configured members, with their running incarnations.
  MembershipRef roster() const { return rosterOf(node_.membership()); }
  MembershipRef rosterOf(Membership membership) const;

  // The last step's messages of one kind.
  template <typename Kind>
  std::vector<Kind> sent(MemberId to) {
    std::vector<Kind> bodies;
    for (const Message& message : output().messages) {
      const auto* body = std::get_if<Kind>(&message.body);
      if (body && message.to.member == to) bodies.push_back(*body);
    }
    return bodies;
  }
  template <typename Kind>
  Kind lastSent(MemberId to) {
    const auto bodies = sent<Kind>(to);
    REQUIRE(!bodies.empty());
    return bodies.back();
  }

  // Steps

  void deliver(const Message& message);
  void hear(MemberId from, Term term, Body body) { deliver({process(from), process(0), term, std::move(body)}); }
  void hear(MemberId from, Body body) { hear(from, node_.term(), std::move(body)); }
  void wait(Millis duration);
  // Has the node discover the running incarnation.
  void meet(MemberId member);
  void restartUnnoticed(MemberId member) { ++restarts_[member]; }
  void restart(MemberId member);

  // Takes a leader's first entry, which lists the roster, and its writes up to `last`.
  void follow(MemberId leader, Position last, LogIndex commit);
  bool grants(MemberId candidate, Term term, VoteRequest request);
  // Waits for the node's next attempt. Nothing if it makes none.
  std::optional<VoteRequest> awaitCandidacy();
  void grant(std::initializer_list<MemberId> voters);

  // Wins a founding, and has every peer accept the first entry.
  void found();
  // Wins an ordinary election with member 1's vote.
  void win();
  void write(uint64_t entries, uint64_t bytesEach = 10);
  void accept(MemberId from, LogIndex match) { hear(from, Accepted{0, match}); }
  void acceptAll(std::initializer_list<MemberId> peers);
  // Rejects the next heartbeat.
  void reject(MemberId from, Position last, Position commit, bool needsResync = false);
  Verdict change(Membership next);
  Verdict transfer(MemberId successor);

 private:
  void appendProposals();

  std::array<uint64_t, kMaxMembers> restarts_{};
  Millis now_ = 0;
  Node node_;
};

}  // namespace mayfly::raft
