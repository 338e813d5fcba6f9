#include "replication/roll.hpp"

#include "tests/unit/support.hpp"

namespace mayfly {

TEST_CASE("a process knows 1,024 members, itself among them, and keeps their numbers when it takes no more") {
  Roll roll;
  roll.nameSelf("self:1");
  for (raft::MemberId number = 1; number < 1024; ++number)
    REQUIRE(roll.numberOf(fmt::format("other:{}", number)) == number);
  CHECK_THROWS_AS(roll.numberOf("other:1024"), Error);
  CHECK(roll.numberOf("other:1023") == 1023);
  CHECK(roll.numberOf("self:1") == Roll::kSelf);
}

}  // namespace mayfly
