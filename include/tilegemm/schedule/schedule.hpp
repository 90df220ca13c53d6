// Which tiles a product has, what each sums over, and in which order blocks take them. Dense and triangular products
// differ only here: a mask shortens or empties the k-ranges, and the longest go first.
#pragma once

#include "tilegemm/core/policy.hpp"
#include "tilegemm/core/shape.hpp"
#include "tilegemm/schedule/cell_order.hpp"
#include "tilegemm/tile/team.cuh"

namespace tilegemm::detail {

class Schedule {
 public:
  Schedule() = default;

  // `panel` is the width, in tiles, of the strips of C that are walked one after another.
  Schedule(const Shape& shape, const Policy::Block& tile, int panel)
      : Schedule(shape, tile, panel, {{0, shape.m}, {0, shape.n}}) {}

  // The tiles of a window, whose sides are whole tiles unless they reach C's. A window is walked as a rectangle.
  Schedule(const Shape& shape, const Policy::Block& tile, int panel, const Window& window)
      : shape_(shape), tile_(tile), origin_{window.rows.first, window.cols.first}, panel_(panel) {
    covers_c_ = window.rows.count == shape.m && window.cols.count == shape.n;
    const Structure live = covers_c_ ? live_half(shape) : Structure::dense;
    triangular_ = live != Structure::dense;
    if (triangular_) {
      // Triangles are counted in square cells of whole tiles.
      const int divisor = gcd(tile.m, tile.n);
      per_cell_ = {tile.n / divisor, tile.m / divisor};
    }
    rows_ = ceil_div(window.rows.count, tile.m * per_cell_.m);
    cols_ = ceil_div(window.cols.count, tile.n * per_cell_.n);

    // Panels run across the masked input, starting from its long end.
    transposed_ = triangular_ ? live == Structure::upper : shape.a.side != Structure::dense;
    if (transposed_) swap_values(rows_, cols_);
    const bool like_triangles = triangular_ && product_half(shape) == live;
    by_diagonals_ = like_triangles && max(rows_, cols_) <= max_diagonal_side;
    reversed_ = !like_triangles && (shape.a.side == Structure::lower || shape.b.side == Structure::lower);

    const int64_t all_cells = int64_t{rows_} * cols_;
    live_cells_ = triangular_ ? triangle_size(rows_, cols_) : all_cells;
    const bool writes_all = shape.c.side == Structure::dense || shape.c.option == MaskOption::zero_rest;
    tiles_per_batch_ = (writes_all ? all_cells : live_cells_) * per_cell_.m * per_cell_.n;
    whole_tiles_ = tiles();
  }

  // Cuts each of the last `count` tiles into `slices` along k. Where masks make tiles differ in length, only the
  // longest gets so many, and the others as many of that length as they need.
  void split_last(int64_t count, int slices) {
    whole_tiles_ = tiles() - count;
    slices_ = slices;
    if (!shape_.has_masked_input()) return;
    const int64_t longest = shape_.terms_of(0, 0, shape_.m, shape_.n).end;
    span_ = static_cast<int>(max<int64_t>(ceil_div(longest, int64_t{tile_.k} * slices), 1));
  }

  // Deals the work out to `workers`, a round at a time. Where tiles differ in length, a round is dealt backwards if
  // that gives its longest tile to the worker at the less busy end.
  void deal_to(int workers) {
    workers_ = workers;
    if (size() <= INT32_MAX && !shape_.is_masked()) {
      const int width = min(panel_, cols_);
      const int last = (cols_ - 1) / width;
      quick_ = {static_cast<uint32_t>(size()),
                static_cast<uint32_t>(whole_tiles_),
                ceil_div(shape_.k, tile_.k),
                static_cast<uint32_t>(last),
                Divisor(max<int64_t>(split_tiles(), 1)),
                Divisor(slices_),
                Divisor(tiles_per_batch_),
                Divisor(rows_ * width),
                Divisor(width),
                Divisor(cols_ - last * width)};
    }
    if (!shape_.has_masked_input()) return;
    retire_busiest();
    backward_rounds_ = 0xAAAAAAAAU;
    int64_t first_ahead = 0;
    const auto steps_at = [&](int64_t position) { return position < size() ? at<true>(position).steps : 0; };
    for (int round = 0; round < 8 && first_of(round) < size(); ++round) {
      const int gap = steps_at(round == 0 ? retired_ : first_of(round)) - steps_at(first_of(round + 1) - 1);
      const bool backward = first_ahead > 0;
      backward_rounds_ = (backward_rounds_ & ~(1U << round)) | static_cast<uint32_t>(backward) << round;
      first_ahead += backward ? -gap : gap;
    }
  }

  [[nodiscard]] TILEGEMM_HOST_DEVICE const Policy::Block& tile() const { return tile_; }
  [[nodiscard]] TILEGEMM_HOST_DEVICE bool covers_c() const { return covers_c_; }
  [[nodiscard]] TILEGEMM_HOST_DEVICE int workers() const { return workers_; }
  [[nodiscard]] int panel() const { return panel_; }
  [[nodiscard]] TILEGEMM_HOST_DEVICE int slices() const { return slices_; }
  [[nodiscard]] TILEGEMM_HOST_DEVICE int64_t tiles() const { return tiles_per_batch_ * shape_.batches; }
  // The tiles that may have terms. They come first in each batch.
  [[nodiscard]] int64_t live_tiles() const { return live_cells_ * per_cell_.m * per_cell_.n * shape_.batches; }
  [[nodiscard]] TILEGEMM_HOST_DEVICE int64_t split_tiles() const { return tiles() - whole_tiles_; }
  [[nodiscard]] TILEGEMM_HOST_DEVICE int64_t size() const { return whole_tiles_ + split_tiles() * slices_; }

  [[nodiscard]] TILEGEMM_HOST_DEVICE uint32_t quick_size() const { return quick_.size; }

  // The rows, or else the columns, of a dense window that its batch's tiles cover up to and with this position.
  [[nodiscard]] int64_t lines_up_to(int64_t position, bool rows) const {
    const int64_t index = position % tiles_per_batch_;
    const int64_t width = min(panel_, cols_);
    if (rows) return min<int64_t>(index / width + 1, rows_) * tile_.m;
    const int64_t panel = index / (rows_ * width);
    return min<int64_t>(panel * width + min(index - panel * rows_ * width + 1, width), cols_) * tile_.n;
  }

  // The position of a worker's work in a round. The worker is done once that is size() or more.
  template <bool Masked>
  [[nodiscard]] TILEGEMM_HOST_DEVICE int64_t position(int worker, int64_t round) const {
    if (!Masked || round == 0) return round * workers_ + worker;
    const bool backward = (backward_rounds_ >> (round % 32) & 1U) != 0;
    const int active = workers_ - retired_;
    return worker < retired_ ? size() : round * active + (backward ? workers_ - 1 + retired_ - worker : worker);
  }

  // The same as at(), for a position below quick_size(). A short kernel waits for this, so it has no division.
  [[nodiscard]] TILEGEMM_HOST_DEVICE Work quickly_at(uint32_t position) const {
    Work work{.steps = quick_.steps, .exists = true};
    if (position >= quick_.whole_tiles) {
      position -= quick_.whole_tiles;
      work.slice = static_cast<int>(position);
      const auto slice = static_cast<int>(quick_.split_tiles.divide(position));
      auto longer = static_cast<uint32_t>(quick_.steps);
      const auto share = static_cast<int>(quick_.slices.divide(longer));
      work.keep_part(slice, share, static_cast<int>(longer));
      position += quick_.whole_tiles;
    }
    work.batch = static_cast<int>(quick_.batch.divide(position));
    const uint32_t panel = quick_.panel.divide(position);
    const uint32_t row = panel == quick_.last_panel ? quick_.last_row.divide(position) : quick_.row.divide(position);
    work.row = origin_.row + row * tile_.m;
    work.col = origin_.col + (panel * panel_ + position) * tile_.n;
    return work;
  }

  template <bool Masked>
  [[nodiscard]] TILEGEMM_HOST_DEVICE Work at(int64_t position) const {
    const bool whole = position < whole_tiles_;
    // Neighbouring positions take the same slice of neighbouring tiles, which share inputs.
    const auto slot = static_cast<uint32_t>(position - whole_tiles_);
    const auto count = static_cast<uint32_t>(split_tiles());
    const uint32_t slice = whole ? 0 : slot / count;
    Work work = whole_tile<Masked>(position - int64_t{slice} * count);
    if (whole) return work;
    if (!Masked || span_ == 0) {
      work.keep_part(static_cast<int>(slice), slices_);
      work.slice = static_cast<int>(slot);
    } else {
      if (work.steps > span_) work.slice = static_cast<int>(slot);
      work.keep_span(static_cast<int>(slice) * span_, span_);
      work.exists &= slice == 0 || work.steps > 0;
    }
    return work;
  }

  template <bool Masked>
  [[nodiscard]] TILEGEMM_HOST_DEVICE SplitTile split_tile(int64_t index) const {
    const Work work = whole_tile<Masked>(whole_tiles_ + index);
    return {work, index, !work.exists ? 0 : Masked && span_ > 0 ? ceil_div(work.steps, span_) : slices_};
  }

  template <bool Masked>
  [[nodiscard]] TILEGEMM_HOST_DEVICE Work whole_tile(int64_t index) const {
    Work work;
    if (shape_.batches > 1)
      work.batch = tiles_per_batch_ == 1 ? static_cast<int>(index) : small_quotient(index, tiles_per_batch_);
    index -= work.batch * tiles_per_batch_;
    if constexpr (Masked) {
      locate_masked(index, work);
      limit_to_masks(work);
    } else {
      const Cell cell = rectangle_by_panels(index, rows_, cols_, panel_);
      work.row = origin_.row + int64_t{cell.row} * tile_.m;
      work.col = origin_.col + int64_t{cell.col} * tile_.n;
      work.steps = ceil_div(shape_.k, tile_.k);
      work.exists = true;
    }
    return work;
  }

 private:
  // Beyond this many cells a side there are so many rounds that locality matters more than exact order.
  static constexpr int max_diagonal_side = 64;

  [[nodiscard]] int64_t first_of(int64_t round) const {
    return round == 0 ? 0 : retired_ + round * (workers_ - retired_);
  }

  // A worker whose first tile is about a fair share of all the work gets no more.
  void retire_busiest() {
    constexpr int samples = 16;
    constexpr int steps_per_store = 4;  // what a tile roughly costs besides its steps
    retired_ = 0;
    if (size() <= workers_ || size() > int64_t{8} * workers_) return;
    int64_t steps = 0;
    for (int i = 0; i < samples; ++i) steps += at<true>(size() * (2 * i + 1) / (2 * samples)).steps + steps_per_store;
    const int64_t share = steps * size() / samples / workers_;
    while (retired_ < workers_ / 4 && at<true>(retired_).steps + 3 * steps_per_store >= share) ++retired_;
  }

  // The half that holds every term of a product of two like triangles.
  static Structure product_half(const Shape& shape) {
    return shape.a.side == flipped(shape.b.side) ? shape.a.side : Structure::dense;
  }

  static Structure live_half(const Shape& shape) {
    return shape.c.side != Structure::dense ? shape.c.side : product_half(shape);
  }

  [[nodiscard]] TILEGEMM_HOST_DEVICE Cell cell_at(int64_t index) const {
    if (index >= live_cells_) {
      // The other half is a triangle too, transposed and one column in.
      const Cell cell = triangle_by_diagonals(index - live_cells_, cols_ - 1, rows_);
      return {cell.col, cell.row + 1};
    }
    if (reversed_) index = live_cells_ - 1 - index;
    if (by_diagonals_) return triangle_by_diagonals(index, rows_, cols_);
    if (triangular_) return triangle_by_panels(index, rows_, cols_, panel_);
    return rectangle_by_panels(index, rows_, cols_, panel_);
  }

  TILEGEMM_HOST_DEVICE void locate_masked(int64_t index, Work& work) const {
    const int tiles_per_cell = per_cell_.m * per_cell_.n;
    // The quotient may be large, so it comes in two parts.
    const int64_t high = int64_t{small_quotient(index >> 31, tiles_per_cell)} << 31;
    const int64_t cell_index = high + small_quotient(index - high * tiles_per_cell, tiles_per_cell);
    const auto within = static_cast<int>(index - cell_index * tiles_per_cell);
    Cell cell = cell_at(cell_index);
    if (transposed_) swap_values(cell.row, cell.col);
    work.row = origin_.row + (int64_t{cell.row} * per_cell_.m + within / per_cell_.n) * tile_.m;
    work.col = origin_.col + (int64_t{cell.col} * per_cell_.n + within % per_cell_.n) * tile_.n;
  }

  TILEGEMM_HOST_DEVICE void limit_to_masks(Work& work) const {
    const auto rows = static_cast<int>(min<int64_t>(tile_.m, shape_.m - work.row));
    const auto cols = static_cast<int>(min<int64_t>(tile_.n, shape_.n - work.col));
    if (rows <= 0 || cols <= 0) return;
    work.exists = shape_.c.stores_any(work.row - work.col, rows, cols) || shape_.c.option == MaskOption::zero_rest;
    const Terms terms = shape_.terms_of(work.row, work.col, rows, cols);
    if (terms.empty()) return;
    work.first_step = static_cast<int>(terms.begin) / tile_.k;
    work.steps = ceil_div(static_cast<int>(terms.end), tile_.k) - work.first_step;
  }

  // Precomputed divisors for a dense schedule of fewer than 2^31 positions.
  struct Quick {
    uint32_t size = 0;
    uint32_t whole_tiles = 0;
    int steps = 0;
    uint32_t last_panel = 0;
    // The tiles in each of these, or for `slices` their number.
    Divisor split_tiles, slices, batch, panel, row, last_row;
  };

  Quick quick_;
  Shape shape_ = {};
  Policy::Block tile_ = {};
  Cell origin_ = {};
  Policy::Grid per_cell_ = {1, 1};
  int panel_ = 1;
  int rows_ = 0;  // of cells, after any transposition
  int cols_ = 0;
  int slices_ = 1;
  int span_ = 0;  // the steps of a slice, unless all tiles have equal slices
  int workers_ = 1;
  int retired_ = 0;  // the first workers, which sit out every round but the first
  uint32_t backward_rounds_ = 0;
  bool triangular_ = false;  // the cells with row >= col hold all the terms, and go first
  bool covers_c_ = true;
  bool transposed_ = false;
  bool reversed_ = false;
  bool by_diagonals_ = false;
  int64_t live_cells_ = 0;
  int64_t tiles_per_batch_ = 0;
  int64_t whole_tiles_ = 0;
};

// What a main loop asks for its work. Each of `workers()` calls `next` with the rounds 0, 1, 2 and so on, all threads
// of its Team together, until the steps are Work::no_more. Between them they get each tile or slice once. `next` may
// use the worker's idle shared memory, and waits for the previous kernel if it reads what that wrote.
template <class Scheduler>
concept IsScheduler = requires(const Scheduler& scheduler, char* shared) {
  int{scheduler.workers()};
  Work{scheduler.template next<Team<1>>(/*worker=*/0, /*round=*/0, shared)};
};

// What the kernel that adds slices up asks besides. Each tile that was cut is one of `split_tiles()`, and has
// about `slices()`, whose partial sums are `slice_spacing()` apart.
template <class Scheduler>
concept HasSplitTiles = requires(const Scheduler& scheduler) {
  int64_t{scheduler.split_tiles()};
  int{scheduler.slices()};
  int64_t{scheduler.slice_spacing()};
  SplitTile{scheduler.split_tile(/*index=*/0)};
};

// The scheduler of an ordinary product, which follows a Schedule.
template <bool Masked>
struct TileScheduler {
  static constexpr bool masked = Masked;

  Schedule schedule;

  [[nodiscard]] TILEGEMM_DEVICE int workers() const { return schedule.workers(); }
  [[nodiscard]] TILEGEMM_DEVICE const Policy::Block& tile() const { return schedule.tile(); }
  [[nodiscard]] TILEGEMM_DEVICE bool covers_c() const { return schedule.covers_c(); }
  [[nodiscard]] TILEGEMM_DEVICE int64_t split_tiles() const { return schedule.split_tiles(); }
  [[nodiscard]] TILEGEMM_DEVICE int slices() const { return schedule.slices(); }
  [[nodiscard]] TILEGEMM_DEVICE int64_t slice_spacing() const { return schedule.split_tiles(); }
  [[nodiscard]] TILEGEMM_DEVICE SplitTile split_tile(int64_t index) const { return schedule.split_tile<Masked>(index); }

  template <class Team>
  [[nodiscard]] TILEGEMM_DEVICE Work next(int worker, int64_t round, char* /*shared*/) const {
    const int64_t position = schedule.position<Masked>(worker, round);
    if (!Masked && position < schedule.quick_size()) return schedule.quickly_at(static_cast<uint32_t>(position));
    return position < schedule.size() ? schedule.at<Masked>(position) : Work{.steps = Work::no_more};
  }
};

}  // namespace tilegemm::detail
