// The planner's inputs and output. They are plain values, so choosing a kernel is a pure function.
#pragma once

#include "tilegemm/core/options.hpp"
#include "tilegemm/launch/device_facts.hpp"
#include "tilegemm/schedule/schedule.hpp"

namespace tilegemm::detail {

struct MatrixFacts {
  Major major = Major::k;
  bool aligned = true;  // every row of every batch starts on 16 bytes
  bool shared = false;  // one matrix serves all batches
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
};

// A kernel that the program holds.
struct Candidate {
  Policy policy;
  double efficiency = 0;  // the share of its engine's peak rate that the main loop reaches
  bool exists = false;    // false if the policy does not apply to these views
  arch::Target needs;
  int shared_bytes = 0;
  int blocks_per_sm = 1;
};

// How to run a product with one candidate.
struct Launch {
  int candidate = -1;
  Schedule schedule;
  int64_t partials_bytes = 0;
  int64_t scratch_bytes = 0;
};

// Scratch memory starts on this boundary, wherever the workspace does.
inline constexpr int64_t scratch_alignment = 256;

constexpr int64_t workspace_for(int64_t scratch_bytes) {
  return scratch_bytes == 0 ? 0 : scratch_bytes + scratch_alignment - 1;
}

template <class T>
MatrixFacts facts_of(const Matrices<T>& matrices, Major major) {
  return {major, rows_aligned(matrices.data, matrices.ld | matrices.stride, vector_bytes), matrices.stride == 0};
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
