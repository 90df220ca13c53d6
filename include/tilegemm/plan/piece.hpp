// The batches that go through scratch memory together: usually all of them.
#pragma once

#include "tilegemm/engine/params.hpp"
#include "tilegemm/plan/option.hpp"

namespace tilegemm::detail {

// An input, and its copy if it has one.
template <class In>
struct PieceInput {
  Matrices<const In> source;
  Major major;
  Mask mask;
  int lines;
  int k;
  int batches;
  bool is_fresh;  // false for a shared input that an earlier piece has copied
  InputCopy copy;
  char* scratch;

  [[nodiscard]] int batches_to_copy() const { return copy.exists() && is_fresh ? batches : 0; }

  template <class T>
  [[nodiscard]] Matrices<T> copied() const {
    return {reinterpret_cast<T*>(scratch + copy.at), copy.ld, copy.matrix_bytes / bytes_of<T>};
  }

  // What a kernel reads, in the source's order.
  [[nodiscard]] Matrices<const In> readable() const {
    if (!copy.exists()) return source;
    Matrices<const In> matrices = copied<const In>();
    if (source.stride == 0) matrices.stride = 0;
    return matrices;
  }

  template <class Scale>
  [[nodiscard]] Matrices<Scale> scales() const {
    return {reinterpret_cast<Scale*>(scratch + copy.scales_at), copy.scales, source.stride == 0 ? 0 : copy.scales};
  }
};

template <class Problem>
struct Piece {
  using Input = PieceInput<typename Problem::In>;

  ProductParams<Problem> params;
  Input a;
  Input b;

  Piece(const Problem& problem, const Schedule& schedule, const ScratchLayout& layout, char* scratch)
      : params{schedule,
               reinterpret_cast<typename Problem::Scalar*>(scratch + layout.partials_at),
               {reinterpret_cast<Tally*>(scratch + layout.tally_at),
                reinterpret_cast<bool*>(scratch + layout.verdicts_at)},
               problem},
        a(input(problem.a, Problem::a_major, problem.shape.a, problem.shape.m, layout.a, scratch)),
        b(input(problem.b, Problem::b_major, problem.shape.b, problem.shape.n, layout.b, scratch)) {}

  // The problem, with each input's copy in its place.
  [[nodiscard]] Problem on_copies() const {
    Problem problem = params.problem;
    problem.a = a.readable();
    problem.b = b.readable();
    return problem;
  }

 private:
  Input input(const Matrices<const typename Problem::In>& source, Major major, Mask mask, int lines,
              const InputCopy& copy, char* scratch) const {
    const Problem& problem = params.problem;
    const bool shared = source.stride == 0;
    return {source,
            major,
            mask,
            lines,
            problem.shape.k,
            shared ? 1 : problem.shape.batches,
            !shared || problem.first_batch == 0,
            copy,
            scratch};
  }
};

}  // namespace tilegemm::detail
