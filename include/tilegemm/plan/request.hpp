// The planner's inputs. They are plain values, so choosing a kernel is a pure function.
#pragma once

#include "tilegemm/core/options.hpp"
#include "tilegemm/plan/device_facts.hpp"
#include "tilegemm/schedule/schedule.hpp"

namespace tilegemm::detail {

struct MatrixFacts {
  Major major = Major::k;
  int alignment = 128;   // of every row of every batch, in bytes; a pointer array's matrices are assumed to be aligned
  bool shared = false;   // one matrix serves all batches
  bool mappable = true;  // a tensor map can describe it

  [[nodiscard]] bool aligned() const { return alignment >= vector_bytes; }
  friend bool operator==(const MatrixFacts&, const MatrixFacts&) = default;
};

struct Request {
  Shape shape;
  Element in = Element::f32;
  int out_bytes = 4;
  MatrixFacts a;
  MatrixFacts b;
  MatrixFacts c;
  bool reads_c = false;
  int64_t workspace_limit = INT64_MAX;
  int max_sms = 0;

  friend bool operator==(const Request&, const Request&) = default;
};

// How fast a kernel was measured to be.
struct Timing {
  double busy = 1;          // the share of its engine's peak rate that the main loop reaches on a full multiprocessor
  double alone = 1;         // the same with a single tile on it
  double tile_clocks = 0;   // that each tile takes from a full multiprocessor besides its steps
  double tile_latency = 0;  // the same for a single tile
};

// A kernel that the program holds.
struct Candidate {
  Policy policy;
  Timing timing;
  bool exists = false;  // false if the policy does not apply to these views
  arch::Target needs;
  int shared_bytes = 0;
  int blocks_per_sm = 1;
  int teams = 1;  // the tiles that a block works on at once
};

template <class Kernel>
constexpr Candidate candidate_for(const Policy& policy, const Timing& timing = {}) {
  return {policy, timing, true, Kernel::needs, Kernel::shared_bytes, Kernel::blocks_per_sm, Kernel::teams};
}

struct Candidates {
  const Candidate* list;
  int count;
  bool automatic;  // if not, there is one, and it runs as its policy says
};

template <class T>
MatrixFacts facts_of(const Matrices<T>& matrices, Major major) {
  const bool indirect = matrices.pointers != nullptr;
  const auto spacing = static_cast<uintptr_t>(matrices.ld | (indirect ? matrices.offset : matrices.stride));
  const uintptr_t bits = reinterpret_cast<uintptr_t>(matrices.data) | spacing * sizeof(T) | 128;
  const auto alignment = static_cast<int>(bits & (0 - bits));
  const bool near = max(matrices.ld, matrices.stride) < (int64_t{1} << 40) / bytes_of<T>;
  return {major, alignment, matrices.stride == 0, alignment >= vector_bytes && near && !indirect};
}

template <class Problem>
Request request_of(const Problem& problem, const Options& options) {
  return {problem.shape,
          element_of<typename Problem::In>,
          bytes_of<typename Problem::Out>,
          facts_of(problem.a, Problem::a_major),
          facts_of(problem.b, Problem::b_major),
          facts_of(problem.c, Major::k),
          problem.beta != 0,
          options.workspace.given() ? options.workspace.bytes() : INT64_MAX,
          options.max_sms};
}

}  // namespace tilegemm::detail
