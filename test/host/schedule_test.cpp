// The scheduler against the definition of a masked product, for every structure and all small sizes.
#include <algorithm>
#include <tilegemm/schedule/schedule.hpp>
#include <tuple>
#include <vector>

#include "support/cases.hpp"
#include "support/catch.hpp"

using namespace tilegemm;
using namespace tilegemm::detail;

namespace {

bool keeps(Structure side, int row, int col) {
  return side == Structure::dense || (side == Structure::lower ? row >= col : row <= col);
}

std::vector<Shape> all_structures(int m, int n, int k, int batches) {
  std::vector<Shape> shapes;
  for (int i = 0; i < 27; ++i) {
    Shape shape{m, n, k, batches, {Structure(i % 3)}, {Structure(i / 3 % 3)}, {Structure(i / 9)}};
    shapes.push_back(shape);
    shape.c.option = zero_rest;
    if (shape.c.side != Structure::dense) shapes.push_back(shape);
  }
  return shapes;
}

std::vector<Work> all_work(const Schedule& schedule) {
  std::vector<Work> works;
  for (int worker = 0; worker < schedule.workers(); ++worker) {
    for (int64_t round = 0; schedule.position<true>(worker, round) < schedule.size(); ++round) {
      const Work work = schedule.at<true>(schedule.position<true>(worker, round));
      if (work.exists) works.push_back(work);
    }
  }
  return works;
}

// Every element that is written has one owner, and each of its terms is in exactly one piece of work.
bool covers_exactly(const Shape& s, const Schedule& schedule) {
  const Policy::Block tile = schedule.tile();
  constexpr int whole = 60;  // any count of slices here divides it
  std::vector<int> shares(s.batches * s.m * s.n);
  std::vector<unsigned> terms(shares.size());
  for (const Work& work : all_work(schedule)) {
    int share = whole;
    if (work.slice >= 0) {
      // This slice must be one of those that are added up for its tile.
      const SplitTile split = schedule.split_tile<true>(work.slice % schedule.split_tiles());
      if (split.slices < 2 || work.slice / schedule.split_tiles() >= split.slices) return false;
      if (split.work.row != work.row || split.work.col != work.col || split.work.batch != work.batch) return false;
      share /= split.slices;
    }
    if (work.batch >= s.batches || work.row >= s.m || work.col >= s.n) return false;
    if (work.steps > 0 && (work.first_step + work.steps - 1) * tile.k >= s.k) return false;
    const unsigned range = ((1U << (work.steps * tile.k)) - 1) << (work.first_step * tile.k);
    for (auto row = work.row; row < std::min<int64_t>(work.row + tile.m, s.m); ++row) {
      for (auto col = work.col; col < std::min<int64_t>(work.col + tile.n, s.n); ++col) {
        const auto at = (int64_t{work.batch} * s.m + row) * s.n + col;
        if ((terms[at] & range) != 0) return false;
        terms[at] |= range;
        shares[at] += share;
      }
    }
  }
  // A tile that was stored whole must not be stored again.
  int64_t summed = 0;
  for (int64_t i = 0; i < schedule.split_tiles(); ++i) {
    if (const int slices = schedule.split_tile<true>(i).slices; slices > 1) summed += slices;
  }
  if (summed != std::ranges::count_if(all_work(schedule), [](const Work& work) { return work.slice >= 0; }))
    return false;
  for (int at = 0; at < std::ssize(shares); ++at) {
    const int row = at / s.n % s.m;
    const int col = at % s.n;
    const bool kept = keeps(s.c.side, row, col);
    if (shares[at] != whole && (shares[at] != 0 || kept || s.c.option == zero_rest)) return false;
    for (int k = 0; k < s.k && kept; ++k) {
      if (keeps(s.a.side, row, k) && keeps(s.b.side, col, k) && (terms[at] >> k & 1U) == 0) return false;
    }
  }
  return true;
}

}  // namespace

TEST_CASE("every term is scheduled exactly once") {
  for (const Policy::Block tile : {Policy::Block{1, 1, 1}, {2, 2, 3}, {1, 2, 2}, {3, 2, 1}}) {
    for (int sizes = 0; sizes < 7 * 7 * 4; ++sizes) {
      const int m = sizes % 7 + 1;
      const int n = sizes / 7 % 7 + 1;
      const int k = sizes / 49 * 7 / 3;
      bool all_covered = true;
      for (const Shape& shape : all_structures(m, n, k, 1 + sizes % 2)) {
        Schedule schedule(shape, tile, 1 + sizes % 3);
        if (sizes % 5 < 2)
          schedule.split_last(std::min<int64_t>(schedule.tiles(), sizes % 3 == 0 ? 99 : 3), 2 + sizes % 5);
        schedule.deal_to(1 + sizes % 4);
        all_covered = all_covered && covers_exactly(shape, schedule);
      }
      CAPTURE(tile.m, tile.n, tile.k, m, n, k);
      REQUIRE(all_covered);
    }
  }
}

TEST_CASE("triangles too large to walk by diagonals are covered too") {
  for (const Shape& shape : all_structures(67, 70, 5, 1)) {
    Schedule schedule(shape, {1, 1, 2}, 4);
    schedule.deal_to(13);
    REQUIRE(covers_exactly(shape, schedule));
  }
}

TEST_CASE("lower x lower is a sixth of the work, evenly dealt") {
  Schedule schedule({4096, 4096, 4096, 1, {Structure::lower}, {Structure::upper}}, {128, 128, 64}, 4);
  schedule.deal_to(132);
  int total = 0;
  int busiest = 0;
  for (int worker = 0; worker < 132; ++worker) {
    int steps = 0;
    for (int round = 0; schedule.position<true>(worker, round) < schedule.size(); ++round) {
      steps += schedule.at<true>(schedule.position<true>(worker, round)).steps;
    }
    total += steps;
    busiest = std::max(busiest, steps);
  }
  CHECK(total == 2 * 32 * 33 * 34 / 6);
  CHECK(busiest < 1.15 * total / 132);
}

TEST_CASE("the last tile of the largest product is found") {
  const Schedule schedule({INT32_MAX, INT32_MAX, INT32_MAX}, {128, 128, 64}, 16);
  const Work last = schedule.at<false>(schedule.size() - 1);
  CHECK(last.row == (int64_t{1} << 31) - 128);
  CHECK(last.col == (int64_t{1} << 31) - 128);
  CHECK(last.steps == 1 << 25);
}

TEST_CASE("the quick way through a dense schedule is the same as the general one") {
  support::Random random(5);
  const auto size = [&](int high) { return static_cast<int>(random.log_uniform(1, high)); };
  int quick = 0;
  for (int i = 0; i < 2000; ++i) {
    Schedule schedule({size(INT32_MAX), size(100000), size(INT32_MAX), size(50)}, {size(256), size(256), size(64)},
                      size(40));
    schedule.split_last(random.below(std::min<int64_t>(schedule.tiles(), 5000) + 1), size(300));
    schedule.deal_to(1);
    for (int j = 0; j < 20 && schedule.quick_size() > 0; ++j, ++quick) {
      const int64_t position =
          j % 2 == 0 ? random.below(schedule.size()) : schedule.size() - size(static_cast<int>(schedule.size()));
      const auto fields = [](const Work& w) {
        return std::tuple(w.row, w.col, w.batch, w.first_step, w.steps, w.slice);
      };
      if (fields(schedule.quickly_at(position)) != fields(schedule.at<false>(position))) FAIL("case " << i);
    }
  }
  CHECK(quick > 10000);
}

TEST_CASE("a dense schedule knows how many lines its first tiles need") {
  for (const auto& [m, n] : {std::pair{5, 3}, {40, 70}, {8, 100}, {90, 8}}) {
    const Schedule schedule({m, n, 1}, {4, 8, 1}, 3);
    int64_t rows = 0;
    int64_t cols = 0;
    for (int64_t position = 0; position < schedule.size(); ++position) {
      const Work work = schedule.whole_tile<false>(position);
      rows = std::max(rows, work.row + 4);
      cols = std::max(cols, work.col + 8);
      REQUIRE(schedule.lines_up_to(position, true) == rows);
      REQUIRE(schedule.lines_up_to(position, false) == cols);
    }
  }
}
