// The three products across ranks. Each checks its arguments, and with one rank is a plain product.
#pragma once

#include "tilegemm/nccl/chunks.cuh"

namespace tilegemm::detail {

// The rank's own rows need no transfer, so their product hides the first round's.
template <Math M, class A, class B, class C, class Epilogue>
static Status all_gather_gemm(Ranks ranks, const A& a, const B& b, const C& c, const Options& options,
                              const Epilogue& functor) {
  TILEGEMM_TRY(ranks.open());
  TILEGEMM_TRY(check_single({geometry_of(a), geometry_of(c)}));
  if (ranks.count == 1) return gemm<M>(a, b, c, options, functor);
  TILEGEMM_TRY(check_local({erase('A', a), erased_b(b)}, erase('C', c), options, functor));
  TILEGEMM_TRY(check_share('A', "rows", a.rows(), c.rows(), ranks));
  const int64_t longest = ranks.share_of(c.rows(), 0).count;
  const int64_t chunk = chunk_lines(longest, ranks.count * a.cols() * bytes_of<ValueOf<A>>);
  const int64_t rounds = ceil_div(longest, chunk);
  const Packed<std::remove_const_t<typename A::element_type>, A::layout> slot{chunk, a.cols()};
  const auto stand_in = slot.at(nullptr).block(0, 0, min(chunk, c.rows()), a.cols());
  TILEGEMM_TRY(plan<M>(stand_in, b, rows_in(c, {0, stand_in.rows()}), options, for_rows_from(0, functor)).status);

  Overlap overlap(options);
  TILEGEMM_TRY(overlap.open(ranks.count * slot.bytes(), 0, products_persist<A, M>));
  const auto start = [&](int64_t round) {
    return round >= rounds ? Status{} : overlap.start(round, [&](cudaStream_t stream) {
      char* const own = overlap.buffer(round) + ranks.own * slot.bytes();
      TILEGEMM_TRY(copy_matrix(rows_in(a, chunk_of({0, a.rows()}, round, chunk)), slot.at(own), stream));
      return nccl_status(ncclAllGather(own, overlap.buffer(round), slot.bytes(), ncclChar, ranks.comm, stream),
                         ranks.comm, "ncclAllGather");
    });
  };
  const auto multiply = [&](const auto& left, nccl::Share rows) {
    return gemm<M>(left, b, rows_in(c, rows), overlap.options(), for_rows_from(rows.first, functor));
  };
  TILEGEMM_TRY(start(0));
  TILEGEMM_TRY(start(1));
  TILEGEMM_TRY(multiply(a, ranks.share_of(c.rows(), ranks.own)));
  for (int64_t round = 0; round < rounds; ++round) {
    TILEGEMM_TRY(overlap.wait(round));
    for (int rank = 0; rank < ranks.count; ++rank) {
      const nccl::Share rows = chunk_of(ranks.share_of(c.rows(), rank), round, chunk);
      const auto received = rows_in(slot.at(overlap.buffer(round) + rank * slot.bytes()), {0, rows.count});
      if (rank != ranks.own) TILEGEMM_TRY(multiply(with_conjugation_of(a, received), rows));
    }
    TILEGEMM_TRY(start(round + 2));
  }
  return {};
}

// A rank sends zeros for its own rows, and their product runs a round later: its epilogue adds what the others sent.
template <Math M, class A, class B, class C, class Epilogue>
static Status gemm_reduce_scatter(Ranks ranks, const A& a, const B& b, const C& c, const Options& options,
                                  const Epilogue& functor) {
  using Sum = ScalarOf<ValueOf<C>>;
  TILEGEMM_TRY(ranks.open());
  TILEGEMM_TRY(check_single({geometry_of(a), geometry_of(c)}));
  if (ranks.count == 1) return gemm<M>(a, b, c, options, functor);
  TILEGEMM_TRY(check_local({erase('A', a), erased_b(b)}, erase('C', c), options, functor));
  TILEGEMM_TRY(check_share('C', "rows", c.rows(), a.rows(), ranks));
  const nccl::Share own = ranks.share_of(a.rows(), ranks.own);
  const auto finishing = [&](const auto& sums, int64_t first) {
    return epilogue::chain(epilogue::add(sums), for_rows_from(first, functor));
  };
  const int64_t longest = ranks.share_of(a.rows(), 0).count;
  const int64_t chunk = chunk_lines(longest, ranks.count * c.cols() * bytes_of<Sum>);
  const int64_t rounds = ceil_div(longest, chunk);
  const Packed<Sum, C::layout> slot{chunk, c.cols()};
  TILEGEMM_TRY(plan<M>(rows_in(a, own), b, c, options, finishing(slot.at(nullptr), 0)).status);

  Overlap overlap(options);
  TILEGEMM_TRY(overlap.open(ranks.count * slot.bytes(), 0, products_persist<A, M>));
  const Options partial = with_factors(overlap.options(), alpha_of(options), 0);
  for (int64_t round = 0; round <= rounds; ++round) {
    char* const buffer = overlap.buffer(round);
    for (int rank = 0; rank < ranks.count && round < rounds; ++rank) {
      const nccl::Share rows = chunk_of(ranks.share_of(a.rows(), rank), round, chunk);
      const auto sums = rows_in(slot.at(buffer + rank * slot.bytes()), {0, rows.count});
      if (rank != ranks.own) TILEGEMM_TRY(gemm<M>(rows_in(a, rows), b, sums, partial));
    }
    if (round < rounds) {
      TILEGEMM_TRY(overlap.start(round, [&](cudaStream_t stream) {
        char* const mine = buffer + ranks.own * slot.bytes();
        TILEGEMM_TRY(cuda_status(cudaMemsetAsync(mine, 0, slot.bytes(), stream), "clearing a chunk"));
        return nccl_status(
            ncclReduceScatter(buffer, mine, slot.bytes() / bytes_of<RealOf<Sum>>,
                              sizeof(RealOf<Sum>) == 8 ? ncclDouble : ncclFloat, ncclSum, ranks.comm, stream),
            ranks.comm, "ncclReduceScatter");
      }));
    }
    if (round == 0) continue;
    TILEGEMM_TRY(overlap.wait(round - 1));
    const nccl::Share rows = chunk_of({0, own.count}, round - 1, chunk);
    const auto sums = rows_in(slot.at(overlap.buffer(round - 1) + ranks.own * slot.bytes()), {0, rows.count});
    TILEGEMM_TRY(gemm<M>(rows_in(a, {own.first + rows.first, rows.count}), b, rows_in(c, rows), overlap.options(),
                         finishing(sums, rows.first)));
  }
  return {};
}

// A run of k that has one owner among the ranks of a row, and one among those of a column.
struct Panel {
  int64_t first = 0;
  int64_t count = 0;
  int a_owner = 0;
  int b_owner = 0;

  [[nodiscard]] Panel next(int64_t k, int64_t width, const Ranks& row, const Ranks& column) const {
    Panel panel{first + count, min(width, k - first - count), a_owner, b_owner};
    const auto settle = [&](int& owner, const Ranks& ranks) {
      const auto left = [&] { return ranks.share_of(k, owner + 1).first - panel.first; };
      while (panel.count > 0 && left() == 0) ++owner;
      panel.count = min(panel.count, left());
    };
    settle(panel.a_owner, row);
    settle(panel.b_owner, column);
    return panel;
  }
};

// The owner sends the part of its view that `part` picks, and every rank of the line gets it.
template <class T, Layout L>
Status broadcast(const auto& part, const View<T, L>& to, int64_t bytes, int owner, const Ranks& ranks,
                 cudaStream_t stream) {
  if (ranks.own == owner) TILEGEMM_TRY(copy_matrix(part(), to, stream));
  if (ranks.count == 1) return {};
  return nccl_status(ncclBroadcast(to.data(), to.data(), bytes, ncclChar, owner, ranks.comm, stream), ranks.comm,
                     "ncclBroadcast");
}

// The panels' products add up in C, or if that would round them to 16 bits, in scratch memory.
template <Math M, class A, class B, class C, class Epilogue>
static Status summa(Ranks row, Ranks column, int64_t k, const A& a, const B& b, const C& c, const Options& options,
                    const Epilogue& functor) {
  using In = ValueOf<A>;
  using Sum = ScalarOf<ValueOf<C>>;
  constexpr bool sums_in_c = std::is_same_v<Sum, ValueOf<C>>;
  TILEGEMM_TRY(row.open());
  TILEGEMM_TRY(column.open());
  TILEGEMM_TRY(check_single({geometry_of(a), geometry_of(b), geometry_of(c)}));
  TILEGEMM_TRY(check_share('A', "columns", a.cols(), k, row));
  TILEGEMM_TRY(check_share('B', "rows", b.rows(), k, column));
  if (row.count * column.count == 1 || k == 0) return gemm<M>(a, b, c, options, functor);
  TILEGEMM_TRY(check_local({erase('A', a), erase('B', b)}, erase('C', c), options, functor));
  if (a.rows() != c.rows() || b.cols() != c.cols()) {
    return TILEGEMM_REFUSAL(invalid_argument,
                            "C is %" PRId64 "x%" PRId64 ", but A has %" PRId64 " rows and B %" PRId64 " columns",
                            c.rows(), c.cols(), a.rows(), b.cols());
  }

  const int64_t width = min<int64_t>(chunk_lines(k, 0), 2048);
  const int64_t a_bytes = round_up(Packed<In, A::layout>{c.rows(), width}.bytes(), scratch_alignment);
  const Packed<Sum, C::layout> sums{c.rows(), c.cols()};
  Overlap overlap(options);
  TILEGEMM_TRY(overlap.open(a_bytes + Packed<In, B::layout>{width, c.cols()}.bytes(), sums_in_c ? 0 : sums.bytes(),
                            products_persist<A, M>));
  const auto start = [&](int64_t round, const Panel& panel) {
    return overlap.start(round, [&](cudaStream_t stream) {
      const Packed<In, A::layout> left{c.rows(), panel.count};
      const Packed<In, B::layout> right{panel.count, c.cols()};
      const auto of_a = [&] { return a.block(0, panel.first - row.share_of(k, row.own).first, a.rows(), panel.count); };
      const auto of_b = [&] { return rows_in(b, {panel.first - column.share_of(k, column.own).first, panel.count}); };
      TILEGEMM_TRY(broadcast(of_a, left.at(overlap.buffer(round)), left.bytes(), panel.a_owner, row, stream));
      return broadcast(of_b, right.at(overlap.buffer(round) + a_bytes), right.bytes(), panel.b_owner, column, stream);
    });
  };
  Panel panel = Panel{}.next(k, width, row, column);
  TILEGEMM_TRY(start(0, panel));
  for (int64_t round = 0;; ++round) {
    const Panel next = panel.next(k, width, row, column);
    if (next.count > 0) TILEGEMM_TRY(start(round + 1, next));
    TILEGEMM_TRY(overlap.wait(round));
    const auto left = with_conjugation_of(a, Packed<In, A::layout>{c.rows(), panel.count}.at(overlap.buffer(round)));
    const auto right =
        with_conjugation_of(b, Packed<In, B::layout>{panel.count, c.cols()}.at(overlap.buffer(round) + a_bytes));
    const Options adding = with_factors(overlap.options(), alpha_of(options),
                                        round > 0   ? 1
                                        : sums_in_c ? beta_of(options)
                                                    : 0);
    if constexpr (sums_in_c) {
      if (next.count == 0) return gemm<M>(left, right, c, adding, functor);
      TILEGEMM_TRY(gemm<M>(left, right, c, adding));
    } else {
      const auto partial = sums.at(overlap.more_memory());
      if (next.count == 0 && round == 0) return gemm<M>(left, right, c, overlap.options(), functor);
      if (next.count == 0)
        return gemm<M>(left, right, c, overlap.options(), epilogue::chain(epilogue::add(partial), functor));
      TILEGEMM_TRY(gemm<M>(left, right, partial, adding));
    }
    panel = next;
  }
}

}  // namespace tilegemm::detail
