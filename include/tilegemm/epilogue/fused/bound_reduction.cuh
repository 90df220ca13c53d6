// A reduction's part in the kernel that has the sums: it leaves a strip's states in that strip's slot.
#pragma once

#include "tilegemm/epilogue/fused/bound_link.cuh"
#include "tilegemm/epilogue/fused/slots.hpp"
#include "tilegemm/tile/team.cuh"

namespace tilegemm::detail {

// A lane's entries in one row of a whole chunk. A shipped op may lift them together, if that is quicker.
template <class X, class Chunk>
struct Run {
  static constexpr int count = Chunk::per_row;
  static constexpr int group = 4 * Chunk::together;  // offsets repeat their pattern after so many

  Array<X, count> values;
  int64_t first;  // the index of the first value

  static TILEGEMM_HOST_DEVICE constexpr int offset(int j) { return Chunk::across(Chunk::index_of(0, j)); }
};

template <class Op, class X, class Run>
concept LiftsRuns = requires(Run run) { Op::template lift_run<X>(run); };

template <Reduced Kind, class Op, class Result, class X>
struct BoundLink<ReduceLink<Kind, Op, Result>, X> : LinkDefaults {
  using State = StateOf<Op, X>;
  // A state for each of the lane's two rows.
  using Carry = Array<State, 2>;
  static constexpr bool takes_wide_chunks = Kind != each_col;

  Slots slots;
  DeviceMatrix<Result> out;
  int cols;  // of the matrix that is reduced
  Op op;

  [[nodiscard]] TILEGEMM_DEVICE State identity() const { return op.template identity<X>(); }
  [[nodiscard]] TILEGEMM_DEVICE State merge(State a, State b) const { return op.merge(a, b); }

  TILEGEMM_DEVICE void finish(State state, int batch, int64_t line) const {
    out.of_batch(batch)[line] = convert<Result>(op.finish(state));
  }

  [[nodiscard]] TILEGEMM_DEVICE Carry begin() const { return {{identity(), identity()}}; }

  template <class Chunk>
  TILEGEMM_DEVICE Chunk apply(const Chunk& chunk, Carry& carry, const Strip& strip) const {
    if constexpr (Kind == each_col) {
      leave_columns(chunk, strip);
    } else if constexpr (Chunk::whole && LiftsRuns<Op, X, Run<X, Chunk>>) {
      TILEGEMM_UNROLL
      for (int row = 0; row < 2; ++row) {
        Run<X, Chunk> run{{}, index_of(chunk.at(Chunk::index_of(row, 0)))};
        TILEGEMM_UNROLL
        for (int j = 0; j < run.count; ++j) run.values[j] = chunk.values[Chunk::index_of(row, j)];
        carry[row] = merge(carry[row], Op::template lift_run<X>(run));
      }
    } else {
      chunk.for_each([&](int i) { carry[Chunk::down(i) / 8] = merge(carry[Chunk::down(i) / 8], lift(chunk, i)); });
    }
    return chunk;
  }

  TILEGEMM_DEVICE void end(const Carry& carry, const Strip& strip) const {
    const int lane = Team<warp_size>::member_afresh();
    if constexpr (Kind == each_row) {
      // Even lanes end with the upper row, and odd ones with the lower.
      const State state = merged_over_lanes(scattered(carry, lane, 1)[0], 2, 4);
      const int row = lane / 4 + lane % 4 * 8;
      if (row < strip.rows) state_of(strip, strip.corner.row + row) = state;
    } else if constexpr (Kind == each_batch) {
      const State state = merged_over_lanes(merge(carry[0], carry[1]), 1, warp_size);
      if (lane == 0) state_of(strip, 0) = state;
    }
  }

 private:
  [[nodiscard]] TILEGEMM_DEVICE int64_t index_of(Coord at) const {
    return Kind == each_row ? at.col : Kind == each_col ? at.row : at.row * cols + at.col;
  }

  template <class Chunk>
  [[nodiscard]] TILEGEMM_DEVICE State lift(const Chunk& chunk, int i) const {
    return op.lift(chunk.values[i], index_of(chunk.at(i)));
  }

  [[nodiscard]] TILEGEMM_DEVICE State& state_of(const Strip& strip, int64_t line) const {
    return static_cast<State*>(slots.states)[slots.index_of(strip.corner) + line];
  }

  // Merges the states of the lanes whose numbers differ in the bits from `distance` up to but not including `end`.
  [[nodiscard]] TILEGEMM_DEVICE State merged_over_lanes(State state, int distance, int end) const {
    TILEGEMM_UNROLL
    for (; distance < end; distance *= 2) state = merge(state, from_other_lane(state, distance));
    return state;
  }

  // Two lanes merge their states. The earlier keeps the even ones, and the later the odd ones.
  template <int Count>
  [[nodiscard]] TILEGEMM_DEVICE Array<State, Count / 2> scattered(const Array<State, Count>& states, int lane,
                                                                  int distance) const {
    const bool is_later = (lane & distance) != 0;
    Array<State, Count / 2> merged;
    TILEGEMM_UNROLL
    for (int i = 0; i < Count / 2; ++i) {
      State kept = states[2 * i];
      State sent = states[2 * i + 1];
      if (is_later) swap_values(kept, sent);
      merged[i] = merge(kept, from_other_lane(sent, distance));
    }
    return merged;
  }

  // Eight lanes share their columns, and each ends with one.
  template <class Chunk>
  TILEGEMM_DEVICE void leave_columns(const Chunk& chunk, const Strip& strip) const {
    Array<State, Chunk::per_row> states;
    TILEGEMM_UNROLL
    for (int j = 0; j < Chunk::per_row; ++j) {
      const int upper = Chunk::index_of(0, j);
      const int lower = Chunk::index_of(1, j);
      states[j] = chunk.keeps(upper) ? lift(chunk, upper) : identity();
      if (chunk.keeps(lower)) states[j] = merge(states[j], lift(chunk, lower));
    }
    const auto left = scattered(scattered(states, chunk.lane, 4), chunk.lane, 8);
    State state = left[0];
    if constexpr (Chunk::together == 2) {
      state = scattered(left, chunk.lane, 16)[0];
    } else {
      state = merged_over_lanes(state, 16, warp_size);
    }
    // If a lane has only four columns, those of the later lanes lie past the chunk.
    const int col = chunk.col(Chunk::index_of(0, chunk.lane / 4));
    const int64_t end = (strip.corner.col + strip.cols) >> (2 - Chunk::together);
    if (col < 4 * Chunk::per_row && chunk.corner.col + col < end) state_of(strip, chunk.corner.col + col) = state;
  }
};

}  // namespace tilegemm::detail
