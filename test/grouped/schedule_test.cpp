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
  std::vector<int> memory(3 * groups.count + 3, -1);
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

TEST_CASE("a long group along k is cut, and just its slices are added up") {
  support::Random random(2);
  for (int trial = 0; trial < 300; ++trial) {
    const auto count = static_cast<int>(random.log_uniform(1, 40));
    const auto slices = static_cast<int>(2 + random.below(12));
    std::vector<int> ends(count);
    int end = 0;
    for (int& next : ends)
      next = end += static_cast<int>(random.one_in(2) ? 50 + random.below(8) : random.log_uniform(1, 900) - 1);
    std::vector<int> memory(3 * count + 3, -1);
    const GroupTable table = GroupTable::at(reinterpret_cast<char*>(memory.data()), count);
    REQUIRE(support::launch<GroupTableKernel<>>({1, warp_size, false, GroupTableKernel<>::shared_bytes},
                                                {{ends.data(), 4}, 0, {0, end}, 0, table, slices})
                .ok());
    const GroupScheduler<Cut::k> scheduler{table, {{0, 3}, {0, 1}}, {2, 1, 1}, 1, end, 1};
    CAPTURE(ends, slices);

    using Tile = std::pair<int, int64_t>;
    std::map<Tile, int> steps;
    std::map<int64_t, Tile> stored;
    for (int position = 0; scheduler.at(position).steps != Work::no_more; ++position) {
      const Work work = scheduler.at(position);
      REQUIRE(work.first_step == steps[{work.batch, work.row}]);
      REQUIRE(work.steps <= 2 * end / slices + 1);
      steps[{work.batch, work.row}] += work.steps;
      if (work.slice >= 0) stored[work.slice] = {work.batch, work.row};
    }
    REQUIRE(std::ssize(steps) == 2 * count);
    for (const auto& [tile, total] : steps) REQUIRE(total == table.of(tile.first).count);

    std::map<int64_t, Tile> added;
    for (int64_t index = 0; index < scheduler.split_tiles(); ++index) {
      const auto [work, first, own] = scheduler.split_tile(index);
      for (int i = 0; own > 1 && i < own; ++i) added[first + i * scheduler.slice_spacing()] = {work.batch, work.row};
    }
    REQUIRE(added == stored);
  }
}

TEST_CASE("more groups than the table's kernel has threads give each entry to one work") {
  support::Random random(1);
  std::vector<int> ends(300);
  int end = 0;
  for (int& next : ends) next = (end += static_cast<int>(random.log_uniform(1, 30)) - 1) - (random.one_in(20) ? 25 : 0);
  check_all_cuts(ends, {0, 300}, {0, end - 9}, 4, 13);
  check_all_cuts(ends, {70, 200}, {500, 1000}, 8, 132);
}
