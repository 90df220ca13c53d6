// What the wgmma kernel adds for a fused call, as far as the host can run it.
#include <random>
#include <tilegemm/epilogue/fused/strip_writer.cuh>
#include <tilegemm/testing/simulator.hpp>

#include "support/catch.hpp"
#include "support/launch.hpp"

using namespace tilegemm;
using namespace tilegemm::detail;

namespace {

float sum_at(int64_t row, int64_t col) { return static_cast<float>(1000 * row + col); }

// Consumers whose sums tell their places.
template <int Rows, int Cols, int GroupsDown, int GroupsAcross>
struct Consumers {
  using Tile = WgmmaTile<arch::WgmmaBf16,
                         WgmmaTileSpec{Rows, Cols, 64, GroupsDown, GroupsAcross, false, false, 2, Major::k, Major::k}>;
  using Sink = FusedSink<float, Layout::row_major, float, false, false, epilogue::Identity>;
  static constexpr Target needs{75};
  static constexpr int threads = Tile::consumers;
  static constexpr int blocks_per_sm = 1;

  struct Params {
    Sink sink;
    Work work;
    int width;
  };

  static void run(const Params& params, char* shared) {
    const int warp = arch::thread_index() / warp_size;
    const int lane = arch::thread_index() % warp_size;
    typename Tile::Sums sums[Tile::strips];
    for (int strip = 0; strip < Tile::strips; ++strip) {
      for (int i = 0; i < Tile::strip_cols / 2; ++i) {
        sums[strip][i] = sum_at(Tile::row_of(warp) + 64 * strip + warp % 4 * 16 + lane / 4 + i / 2 % 2 * 8,
                                Tile::col_of(warp) + i / 4 * 8 + lane % 4 * 2 + i % 2);
      }
    }
    StripWriter<Tile, Sink>(shared, warp).store(params, params.work, Bounds<false>{}, {}, params.width, sums, true, 0);
  }

  // C ends three rows before the tile does, and goes on past its width.
  static void check(int width, bool as_slice) {
    std::vector<float> memory(size_t{Rows} * Cols, -1);
    Params params{{}, {.slice = as_slice ? 0 : -1}, width};
    params.sink.c = {Rows - 3, Cols, {}};
    params.sink.alpha = 1;
    if (as_slice) params.sink.partials = {memory.data(), Rows, Cols, Cols};
    if (!as_slice) params.sink.stored = {.data = memory.data(), .ld = Cols};
    REQUIRE(support::launch<Consumers>({1, threads, false, 16 << 10}, params).ok());
    int wrong = 0;
    for (int i = 0; i < Rows * Cols; ++i)
      wrong += memory[i] != (i / Cols < Rows - 3 && i % Cols < width ? sum_at(i / Cols, i % Cols) : -1) ? 1 : 0;
    CHECK(wrong == 0);
  }
};

}  // namespace

TEST_CASE("a warp's sums go from its registers to their places", "[fusion]") {
  for (const bool as_slice : {false, true}) {
    Consumers<128, 256, 2, 1>::check(208, as_slice);
    Consumers<128, 128, 1, 2>::check(128, as_slice);
  }
}

TEST_CASE("a whole strip's run gives the index that its entries would one by one", "[fusion]") {
  using Long = Run<float, Chunk<float, 2, true, 8>>;
  const auto check = []<class Op>(const Long& run, Op /*op*/) {
    auto state = Op::template identity<float>();
    for (int i = 0; i < Long::count; ++i)
      state = Op::merge(state, Op::lift(run.values[i], run.first + Long::offset(i)));
    CHECK(Op::template lift_run<float>(run).index == state.index);
  };
  constexpr float values[] = {0, -0.0F, 1, -1, INFINITY, -INFINITY, NAN};
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  for (int trial = 0; trial < 500; ++trial) {
    Long run{{}, 6};
    std::ranges::fill(run.values.values, values[trial % 7]);
    for (int i = 0; i < trial % 5; ++i) run.values[static_cast<int>(random() % Long::count)] = values[random() % 7];
    check(run, epilogue::ArgMin{});
    check(run, epilogue::ArgMax{});
  }
}

TEST_CASE("the map of an interleaved input has a pair of lines in each plane", "[fusion]") {
  // Two batches of five even lines, the second beginning at the eighth line of the first.
  const ErasedView even = erase('B', row_major<const float>(nullptr, 5, 24, 32).batched(2, 7 * 32));
  const Geometry pairs = as_pairs_of_lines(even, 4000).geometry;
  CHECK((pairs.rows == 2 && pairs.cols == 24 && pairs.ld == 4000));
  CHECK((pairs.batch_count == 12 && pairs.batch_stride == 32));
}
