// A kernel as a value. The host plans and launches with these alone, and a kernel source turns one into code.
// docs/architecture.md lists the sources.
#pragma once

#include "tilegemm/core/policy.hpp"
#include "tilegemm/core/signature.hpp"

namespace tilegemm::detail {

// Each family's name, and the header that has its KernelFamily.
// clang-format off
#define TILEGEMM_KERNEL_FAMILIES(row)                      \
  row(simt, "engine/multistage.cuh")                       \
  row(mma, "engine/multistage.cuh")                        \
  row(wgmma, "engine/wgmma/kernel.cuh")                    \
  row(small_k, "engine/small_k.cuh")                       \
  row(panel, "engine/panel.cuh")                           \
  row(gemv, "engine/gemv.cuh")                             \
  row(lean_simt, "engine/lean_simt.cuh")                   \
  row(lean_panel, "engine/lean_panel.cuh")                 \
  row(lean_gemv, "engine/lean_gemv.cuh")                   \
  row(map_arrays, "engine/wgmma/map_arrays.cuh")           \
  row(pack, "method/plain/pack.cuh")                       \
  row(reduce, "method/plain/reduce.cuh")                   \
  row(split, "method/split_half/splitter.cuh")             \
  row(halves_wgmma, "method/split_half/kernels.cuh")       \
  row(halves_mma, "method/split_half/kernels.cuh")         \
  row(residues, "method/modular/residues.cuh")             \
  row(modular_wgmma, "method/modular/product.cuh")         \
  row(modular_mma, "method/modular/product.cuh")           \
  row(rebuild, "method/modular/rebuild.cuh")               \
  row(recompute_simt, "method/guarded/recompute.cuh")      \
  row(recompute_mma, "method/guarded/recompute.cuh")       \
  row(byte_mma, "method/narrow/byte_mma.cuh")              \
  row(byte_wgmma, "method/narrow/byte_wgmma.cuh")          \
  row(decoding_simt, "method/narrow/decoding_loader.cuh")  \
  row(decoding_mma, "method/narrow/decoding_loader.cuh")   \
  row(decoding_wgmma, "method/narrow/decoding_wgmma.cuh")  \
  row(widening_wgmma, "method/narrow/widening_wgmma.cuh")  \
  row(few_rows, "method/narrow/few_rows.cuh")              \
  row(quantize, "method/narrow/quantize.cuh")              \
  row(finish, "method/fused/finish.cuh")                   \
  row(clear, "method/fused/merge.cuh")                     \
  row(merge, "method/fused/merge.cuh")                     \
  row(gather, "method/grouped/gather.cuh")                 \
  row(group_table, "method/grouped/table.cuh")             \
  row(mirror, "method/symmetric/mirror.cuh")               \
  row(list_simt, "algorithm/list.cuh")                     \
  row(list_mma, "algorithm/list.cuh")                      \
  row(leaf, "algorithm/leaf.cuh")                          \
  row(tiny_leaf, "algorithm/tiny_leaf.cuh")                \
  row(vector_solve, "algorithm/vector_solve.cuh")          \
  row(entrywise, "algorithm/entrywise.cuh")                \
  row(past_groups, "algorithm/past_groups.cuh")            \
  row(delay, "algorithm/delay.cuh")                        \
  row(probe, "engine/entry.cuh")
// clang-format on

#define TILEGEMM_ROW(name, header) name,
enum class Family { TILEGEMM_KERNEL_FAMILIES(TILEGEMM_ROW) };
#undef TILEGEMM_ROW

constexpr const char* name_of(Family family) {
#define TILEGEMM_ROW(name, header) #name,
  constexpr const char* names[] = {TILEGEMM_KERNEL_FAMILIES(TILEGEMM_ROW)};
#undef TILEGEMM_ROW
  return names[static_cast<int>(family)];
}

// The fields of a policy that a kernel is compiled for. The others are run-time values, so policies that differ only in
// them share a kernel.
struct TileSpec {
  Math math = Math::native;
  Policy::Block block = {};
  Policy::Grid threads = {};
  int vector = 0;
  int stages = 0;
  int teams = 1;
  bool narrows = false;  // automatic choice may make the tile narrower at run time
  bool lean = false;

  friend constexpr bool operator==(const TileSpec&, const TileSpec&) = default;

  [[nodiscard]] constexpr int thread_count() const { return threads.m * threads.n; }
};

constexpr TileSpec tile_of(const Policy& policy) {
  return {policy.math, policy.block, policy.threads, policy.vector, policy.stages, consumer_teams(policy)};
}

// A family leaves what it does not depend on at its default, so that equal kernels have equal specs. The types of the
// epilogue's links come with the kernel source, since they may be a user's.
struct KernelSpec {
  Family family = Family::probe;
  Signature signature = {};
  TileSpec tile = {};
  int word_bytes = 0;             // the size of an element, for a kernel that only moves them
  int variant = 0;                // each family gives this its own meaning
  bool yields_to_hopper = false;  // code for sm_90a has no body for it

  friend constexpr bool operator==(const KernelSpec&, const KernelSpec&) = default;
};

// The spec of a product's kernel, which sees the inputs as the earlier passes leave them. If it `gathers`, its loaders
// follow the inputs' indices themselves.
constexpr KernelSpec product_kernel(Family family, Signature signature, const TileSpec& tile = {},
                                    Policy::Inputs gathers = {}) {
  signature.indexed = signature.assembled = false;
  signature.gathers_a &= gathers.a;
  signature.gathers_b &= gathers.b;
  return {family, signature, tile};
}

// The spec of a kernel that only takes finished sums through a product's sink.
constexpr KernelSpec sink_kernel(Family family, const Signature& signature) {
  return product_kernel(family, signature.for_sink());
}

// The spec of a kernel that depends only on an element type.
constexpr KernelSpec element_kernel(Family family, ElementType element, int variant = 0) {
  return {family, {{element}}, {}, 0, variant};
}

// Has a member `Kernel<KernelSpec, LinkList<...>>`, which is an IsKernel.
template <Family F>
struct KernelFamily;

template <class Kernel>
struct YieldingToHopper;

template <KernelSpec S, class Links, class Kernel = typename KernelFamily<S.family>::template Kernel<S, Links>>
using KernelOf = std::conditional_t<S.yields_to_hopper, YieldingToHopper<Kernel>, Kernel>;

// nvcc cannot launch a kernel whose name holds a struct's value, so kernels take a TileSpec as this type.
template <Math M, int BlockM, int BlockN, int BlockK, int ThreadsM, int ThreadsN, int Vector, int Stages>
struct TileShape {
  static constexpr Math math = M;
  static constexpr int m = BlockM;
  static constexpr int n = BlockN;
  static constexpr int k = BlockK;
  static constexpr int threads_m = ThreadsM;
  static constexpr int threads_n = ThreadsN;
  static constexpr int threads = ThreadsM * ThreadsN;
  static constexpr int vector = Vector;
  static constexpr int stages = Stages;

  static constexpr TileSpec spec() { return {M, {m, n, k}, {threads_m, threads_n}, Vector, Stages}; }
};

template <TileSpec T>
struct TileShapeFor
    : std::type_identity<
          TileShape<T.math, T.block.m, T.block.n, T.block.k, T.threads.m, T.threads.n, T.vector, T.stages>> {};

template <TileSpec T>
using TileShapeOf = typename TileShapeFor<T>::type;

}  // namespace tilegemm::detail
