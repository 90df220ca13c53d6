// The table and the scheduler of groups, for every small case.
#include <map>
#include <tilegemm/testing/reference.hpp>
#include <tilegemm/testing/simulator.hpp>

#include "support/cases.hpp"
#include "support/catch.hpp"
#include "support/launch.hpp"

using namespace tilegemm::detail;

namespace {

// Each entry of each group, or along k each step of it, must be in exactly one work.
template <Cut Side>
void check_schedule(const std::vector<int>& ends, Range groups, Range within, int side, int workers) {
  constexpr int other = 5;
  std::vector<int> memory(2 * groups.count + 2, -1);
  const GroupTable table = GroupTable::at(reinterpret_cast<char*>(memory.data()), groups.count);
  REQUIRE(
      support::launch<GroupTableKernel<>>({1, warp_size, false, GroupTableKernel<>::shared_bytes},
                                          {{ends.data(), 4}, groups.first, within, Side == Cut::k ? 0 : side, table})
          .ok());
  const GroupScheduler<Side> scheduler{
      table,
      {Side == Cut::m ? within : Range{0, other}, Side == Cut::n ? within : Range{0, other}},
      {Side == Cut::m ? side : 2, Side == Cut::n ? side : 2, side},
      2,
      side,
      workers};

  using Entry = std::array<int64_t, 4>;
  std::map<Entry, int> found;
  for (int worker = 0; worker < workers; ++worker) {
    for (int round = 0;; ++round) {
      const Work work = scheduler.template next<Team<1>>(worker, round, nullptr);
      if (work.steps == Work::no_more) break;
      const Cell end = scheduler.end_for(work, {other, other});
      REQUIRE((work.row < end.row && work.col < end.col));
      const int first = Side == Cut::k ? scheduler.terms_for(work).first : 0;
      for (int64_t row = work.row; row < min<int64_t>(end.row, work.row + scheduler.block.m); ++row) {
        for (int64_t col = work.col; col < min<int64_t>(end.col, work.col + scheduler.block.n); ++col)
          found[{work.batch, row, col, work.steps == 0 ? 0 : first}] += 1 + 100 * work.steps;
      }
    }
  }

  std::map<Entry, int> expected;
  const std::vector<Range> ranges =
      ranges_of(tilegemm::groups(ends.data(), std::ssize(ends)), within.first + within.count);
  for (int group = 0; group < groups.count; ++group) {
    const Range whole = ranges[groups.first + group];
    const int first = max(whole.first, within.first);
    const int count = max(whole.first + whole.count - first, 0);
    for (int i = 0; i < (Side == Cut::k ? other : count) * other; ++i) {
      const int line = (Side == Cut::k ? 0 : first) + i / other;
      expected[{group, Side == Cut::n ? i % other : line, Side == Cut::n ? line : i % other,
                Side == Cut::k && count > 0 ? first : 0}] = 1 + 100 * (Side == Cut::k ? ceil_div(count, side) : 1);
    }
  }
  CAPTURE(ends, groups.first, within.first, side, workers);
  REQUIRE(found == expected);
}

void check_all_cuts(const std::vector<int>& ends, Range groups, Range within, int side, int workers) {
  check_schedule<Cut::m>(ends, groups, within, side, workers);
  check_schedule<Cut::n>(ends, groups, within, side, workers);
  check_schedule<Cut::k>(ends, groups, {0, within.count}, side, workers);
}

}  // namespace

TEST_CASE("any three ends give each entry to one work") {
  for (int i = 0; i < 9 * 9 * 9; ++i) {
    const std::vector<int> ends{i % 9 - 1, i / 9 % 9 - 1, i / 81 - 1};
    check_all_cuts(ends, {0, 3}, {0, 6}, 2 + i % 2, 1 + i % 7);
    check_all_cuts(ends, {1, 2}, {2, 4}, 3, 4);
  }
}

TEST_CASE("so do more groups than the table's kernel has threads") {
  support::Random random(1);
  std::vector<int> ends(300);
  int end = 0;
  for (int& next : ends) next = (end += static_cast<int>(random.log_uniform(1, 30)) - 1) - (random.one_in(20) ? 25 : 0);
  check_all_cuts(ends, {0, 300}, {0, end - 9}, 4, 13);
  check_all_cuts(ends, {70, 200}, {500, 1000}, 8, 132);
}
