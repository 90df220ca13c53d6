// The parts of matrices that travel between ranks, and the products on them.
#pragma once

#include "tilegemm/nccl/overlap.cuh"

namespace tilegemm::detail {

// The lines of each rank's share that one round moves. It depends only on sizes that all ranks agree on. Four rounds
// hide most of the first or last, unless the products would get too small, or the buffers too large.
constexpr int64_t chunk_lines(int64_t lines, int64_t round_bytes_per_line) {
  const int64_t fitting = max<int64_t>((int64_t{256} << 20U) / max<int64_t>(round_bytes_per_line, 1) / 128 * 128, 128);
  const int64_t wanted = min(fitting, max<int64_t>(round_up<int64_t>(ceil_div<int64_t>(lines, 4), 128), 1024));
  if (lines <= wanted) return max<int64_t>(lines, 1);
  return round_up<int64_t>(ceil_div(lines, ceil_div(lines, wanted)), 128);
}

// Empty once the share has run out.
constexpr nccl::Share chunk_of(nccl::Share share, int64_t round, int64_t chunk) {
  const int64_t done = min(round * chunk, share.count);
  return {share.first + done, min(chunk, share.count - done)};
}

template <class V>
auto rows_in(const V& view, nccl::Share rows) {
  return view.block(rows.first, 0, rows.count, view.cols());
}

// A matrix in a buffer, with its lines padded to whole vectors.
template <class T, Layout L>
struct Packed {
  int64_t rows;
  int64_t cols;

  [[nodiscard]] int64_t ld() const {
    return round_up<int64_t>(L == Layout::row_major ? cols : rows, vector_bytes / bytes_of<T>);
  }
  [[nodiscard]] int64_t bytes() const { return ld() * (L == Layout::row_major ? rows : cols) * bytes_of<T>; }
  [[nodiscard]] View<T, L> at(char* memory) const { return {reinterpret_cast<T*>(memory), {rows, cols, ld()}}; }
};

// Copies a matrix to the corner of a view that is at least as large.
template <class From, class To>
Status copy_matrix(const From& from, const To& to, cudaStream_t stream) {
  const ErasedView source = erase('A', from);
  if (source.empty()) return {};
  const size_t size = source.element_bytes;
  return cuda_status(cudaMemcpy2DAsync(to.data(), to.ld() * size, from.data(), source.geometry.ld * size,
                                       source.inner_size() * size, source.outer_size(), cudaMemcpyDefault, stream),
                     "copying a chunk");
}

template <class V>
auto with_conjugation_of(const auto& original, const V& copy) {
  return geometry_of(original).conjugated ? copy.conjugated() : copy;
}

// Gives a functor the coordinates of the whole C when a product has only some of its rows.
template <class Functor>
struct RowsFrom {
  int64_t first;
  alignas(16) alignas(Functor) Functor functor;

  template <class Scalar>
  TILEGEMM_HOST_DEVICE Scalar operator()(Scalar x, Coord at) const {
    return call_epilogue(functor, x, Coord{at.row + first, at.col, at.batch});
  }
};

template <class Functor>
inline constexpr LinkSpec link_spec<RowsFrom<Functor>>{.arithmetic = chain_facts<Functor>.arithmetic};

template <class Functor>
auto for_rows_from([[maybe_unused]] int64_t first, const Functor& functor) {
  if constexpr (link_spec<Functor>.kind <= LinkKind::silu) {
    return functor;
  } else {
    return RowsFrom<Functor>{first, functor};
  }
}

template <class V>
concept CanTravel = PlainView<V> && sizeof(ValueOf<V>) >= 2;

template <class Epilogue, class... Views>
constexpr bool are_for_ranks() {
  return (CanTravel<Views> && ...) && !chain_facts<Epilogue>.is_fused();
}

#define TILEGEMM_RANKS_RULE                                                                                        \
  "tilegemm: across GPUs A and C, and in summa B too, are plain dense views of 16 bits or more, and the epilogue " \
  "does not pair, store or reduce"

inline Status check_single(std::initializer_list<Geometry> views) {
  for (const Geometry& view : views) {
    if (view.batch_count != 1 || view.indirect)
      return TILEGEMM_REFUSAL(invalid_argument, "a product across GPUs takes no batches or pointer arrays");
  }
  return {};
}

inline Status check_share(char name, const char* side, int64_t found, int64_t size, const Ranks& ranks) {
  const int64_t wanted = ranks.share_of(size, ranks.own).count;
  if (found == wanted) return {};
  return TILEGEMM_REFUSAL(invalid_argument, "%c has %" PRId64 " %s, but rank %d of %d has %" PRId64 " of the %" PRId64,
                          name, found, side, ranks.own, ranks.count, wanted, size);
}

// A B of another kind is left to the plan, which checks all but its pointers.
template <class B>
ErasedView erased_b(const B& b) {
  if constexpr (CanTravel<B>) {
    return erase('B', b);
  } else {
    return {'B', 0, 1};
  }
}

// Makes every check first, before any rank is left waiting for this one's transfer or anything is written. The views
// need not fit each other.
template <class Epilogue>
Status check_local(std::initializer_list<ErasedView> inputs, const ErasedView& c, const Options& options,
                   const Epilogue& functor) {
  TILEGEMM_TRY(check_geometry(c));
  TILEGEMM_TRY(check_options(options, c.is_complex));
  TILEGEMM_TRY(refuse_invariance(options));
  if (!c.empty()) {
    TILEGEMM_TRY(check_output(c, false));
    Link links[chain_facts<Epilogue>.links + 1];
    const Link* const end = erase_links<float>(functor, links);
    for (const Link* link = links; link < end; ++link) TILEGEMM_TRY(check_operands(*link, c.geometry));
  }
  for (const ErasedView& input : inputs) {
    TILEGEMM_TRY(check_geometry(input));
    if (input.empty()) continue;
    TILEGEMM_TRY(check_pointer(input, false));
    if (!c.empty()) TILEGEMM_TRY(check_apart(input, c));
  }
  return {};
}

// Whether its kernels keep their multiprocessors until the product ends.
template <class A, Math M>
inline constexpr bool products_persist = sizeof(ValueOf<A>) == 2 || M != Math::native;

}  // namespace tilegemm::detail
