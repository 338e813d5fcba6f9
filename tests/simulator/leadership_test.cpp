// Changes of incarnation and of members, priorities and handover, one rule at a time.
#include "tests/simulator/script.hpp"

namespace mayfly::raft {

namespace {

// Voters from 0, and then one member without a vote.
Membership withLearner(MemberId voters) {
  Membership membership = seedOf(voters);
  membership.members.push_back({.id = voters, .votes = false});
  return membership;
}

}  // namespace

TEST_CASE("a restarted member is replaced once it has caught up, in two committed steps") {
  Script script;
  script.found();
  script.write(3);
  script.accept(1, 4);
  const Process before = script.process(2);
  script.restart(2);
  script.wait(kScriptOptions.heartbeat);
  script.accept(2, 3);
  REQUIRE(script.node().membership().lists(before));
  script.accept(2, 4);
  REQUIRE_FALSE(script.node().membership().find(2)->listed);
  script.accept(2, 5);
  REQUIRE_FALSE(script.node().membership().find(2)->listed);
  script.accept(1, 5);
  CHECK(script.node().membership().lists(script.process(2)));
  CHECK(script.node().membership().version == 1);
}

TEST_CASE("a later leader finishes a replacement after its first commit, additions first") {
  Script script(seedOf(5));
  auto halfDone = std::make_shared<Membership>(*script.roster());
  const MemberId unlisted = GENERATE(3, 4);
  const MemberId stale = 7 - unlisted;
  halfDone->find(unlisted)->listed = {};
  script.hear(1, Term{5}, Append{.last = at(5, 1), .opening = halfDone, .commit = 1});
  script.restart(stale);
  REQUIRE(script.awaitCandidacy());
  script.grant({1, 2});
  script.grant({1, 2});
  script.acceptAll({3, 4, 1});
  REQUIRE(script.node().membership() == *halfDone);
  script.acceptAll({2});
  CHECK(script.node().membership().lists(script.process(unlisted)));
  CHECK(script.node().membership().find(stale)->listed);
}

TEST_CASE("a process is ready only once an entry that lists it has committed") {
  Script script;
  script.follow(1, at(5, 1), 0);
  CHECK_FALSE(script.node().isReady());
  script.hear(1, Append{.previous = at(5, 1), .last = at(5, 1), .commit = 1});
  CHECK(script.node().isReady());
}

TEST_CASE("members join and leave without a vote, and votes change one at a time") {
  Script script;
  CHECK(script.change(withLearner(3)) == Verdict::NotLeader);
  script.found();
  CHECK(script.change(seedOf(4)) == Verdict::NotSingleStep);
  CHECK(script.change(seedOf(2)) == Verdict::NotSingleStep);
  Membership next = seedOf(3);
  next.find(1)->votes = next.find(2)->votes = false;
  CHECK(script.change(next) == Verdict::NotSingleStep);
  next = seedOf(3);
  next.find(0)->votes = false;
  CHECK(script.change(next) == Verdict::Invalid);

  REQUIRE(script.change(withLearner(2)) == Verdict::Started);
  CHECK(script.change(seedOf(2)) == Verdict::Busy);
  script.acceptAll({2});
  CHECK(script.change(seedOf(2)) == Verdict::Busy);
  script.acceptAll({1});
  CHECK(script.change(seedOf(2)) == Verdict::Started);
  CHECK(script.node().membership().version == 3);
}

TEST_CASE("a member gains a vote only once every member has heard of it") {
  Script script;
  script.found();
  REQUIRE(script.change(withLearner(3)) == Verdict::Started);
  script.meet(3);
  script.acceptAll({1, 3});
  script.acceptAll({1, 3});
  REQUIRE(script.node().membership().lists(script.process(3)));
  CHECK(script.change(seedOf(4)) == Verdict::MembersLag);
  script.acceptAll({2});
  CHECK(script.change(seedOf(4)) == Verdict::Started);
}

TEST_CASE("a change that would leave no working quorum is refused") {
  Script script;
  script.found();
  script.restart(1);
  CHECK(script.change(withLearner(2)) == Verdict::MembersLag);
}

TEST_CASE("a learner is resynced rather than led through a list that lacks a voter") {
  Script script;
  script.hear(1, Term{5}, Append{.last = at(5, 1), .opening = script.rosterOf(seedOf(2))});
  script.hear(1, Append{.previous = at(5, 1), .last = at(5, 2), .opening = script.rosterOf(seedOf(3)), .commit = 2});
  script.win();
  script.restart(1);
  script.reject(1, {}, {});
  CHECK(script.output().pins.size() == 1);
}

TEST_CASE("a handover stops writes, and prompts the successor once everything has committed") {
  Script script;
  script.found();
  script.write(2);
  REQUIRE(script.transfer(1) == Verdict::Started);
  CHECK_FALSE(script.node().acceptsWrites());
  script.acceptAll({2});
  CHECK(script.sent<StandNow>(1).empty());
  script.acceptAll({1});
  CHECK(script.sent<StandNow>(1).size() == 1);
  SECTION("and the successor stands") {
    CHECK(script.grants(1, Term{2 * kCalendar}, {.ballot = Ballot::Handover, .last = script.last()}));
    CHECK_FALSE(script.leads());
  }
  SECTION("or writes resume") {
    script.wait(kElectionTimeout + kScriptOptions.heartbeat);
    CHECK(script.node().acceptsWrites());
  }
}

TEST_CASE("a successor stands at once, unless the prompt is from an earlier term") {
  Script script;
  script.follow(2, at(5, 1), 1);
  script.hear(2, Term{4}, StandNow{});
  REQUIRE(script.node().term() == Term{5});
  script.hear(2, StandNow{});
  script.grant({1});
  CHECK(script.leads());
}

TEST_CASE("priority zero wins with the best log, and hands over to a preferred member that has caught up") {
  Membership members = seedOf(3);
  members.find(0)->priority = 0;
  members.find(2)->priority = 2;
  Script script(members);
  script.follow(2, at(5, 3), 1);
  script.win();
  script.acceptAll({1});
  script.wait(kScriptOptions.heartbeat);
  script.acceptAll({1});
  CHECK(script.sent<StandNow>(1).size() == 1);
}

TEST_CASE("a frozen member stands in no election, and says so") {
  Script script;
  script.follow(2, at(5, 3), 3);
  script.node().freeze(100 * kElectionTimeout);
  script.hear(2, Append{.previous = at(5, 3), .last = at(5, 3)});
  CHECK(script.lastSent<Accepted>(2).isFrozen);
  script.hear(2, StandNow{});
  CHECK(script.sent<VoteRequest>(1).empty());
  CHECK_FALSE(script.awaitCandidacy());
  script.node().freeze(0);
  CHECK(script.awaitCandidacy());
}

TEST_CASE("a leader does not stop its writes for a handover to a frozen member") {
  Script script;
  script.found();
  script.hear(1, Accepted{.sequence = 1000, .match = script.last().index, .isFrozen = true});
  CHECK(script.transfer(1) == Verdict::MembersLag);
  CHECK(script.transfer(2) == Verdict::Started);
}

}  // namespace mayfly::raft
