// Multiplies a list of products with sizes and layouts of their own. The list is in the kernel's parameters, so it
// needs no scratch memory and no copy, and a graph keeps it. A block takes one tile.
#pragma once

#include "tilegemm/engine/multistage.cuh"

namespace tilegemm::detail {

struct ListParams {
  // A launch copies all its parameters, so a longer list takes several.
  static constexpr int capacity = 128;

  // C is row-major, and the inputs are lines x k.
  struct Entry {
    const void* matrices[3];
    double alpha;
    double beta;
    int lds[3];
    int m;
    int n;
    int k;
    bool is_a_k_major;
    bool is_b_k_major;
    bool has_pointer_arrays;
  };

  // Set on all launches of a list but the first. They need nothing of each other, and the first has waited for all
  // earlier work.
  bool follows;
  int count;
  int tiles_before[capacity + 1];
  Entry entries[capacity];
};

// The whole tile is staged at once.
constexpr int list_shared_bytes(const TileSpec& tile, ElementType in) {
  return max(tile.stages * stage_bytes_of(tile, in), tile.block.m * tile.block.n * element_bytes(scalar_of(in)));
}

template <template <class, class, class> class Product, class Tile, class In, class Out>
struct ListKernel {
  using Params = ListParams;
  using Workers = Team<Tile::threads>;
  using Sink = MatrixSink<Out, ScalarOf<In>, false, epilogue::Identity>;
  using Staging = StagingTile<ScalarOf<In>, Tile::m, Tile::n>;
  template <Major M>
  using Input = GlobalOperand<In, M, false>;

  static constexpr ProductFacts facts = Product<Tile, Input<Major::k>, Input<Major::k>>::facts;
  static constexpr Target needs = facts.needs;
  static constexpr int threads = Tile::threads;
  static constexpr int shared_bytes = list_shared_bytes(Tile::spec(), element_type_of<In>);
  // The entry takes registers that other kernels' parameters do not.
  static constexpr int blocks_per_sm = blocks_that_fit(threads, facts.registers + 24, shared_bytes);

  static TILEGEMM_DEVICE void run(const Params& params, char* shared) {
    params.follows ? arch::let_next_kernel_start() : arch::wait_for_previous_kernel();
    for (int tile = arch::block_index(); tile < params.tiles_before[params.count]; tile += arch::block_count()) {
      const int index = last_not_after(tile, params.count, [&](int i) { return params.tiles_before[i]; });
      multiply_tile(params.entries[index], tile - params.tiles_before[index], shared);
    }
    // The next kernel may wait for this launch alone, so this one must not end before the one that it follows.
    if (params.follows && arch::block_index() == arch::block_count() - 1) arch::wait_for_previous_kernel();
  }

 private:
  using Entry = Params::Entry;

  template <class T>
  static TILEGEMM_DEVICE DeviceMatrix<T> matrix_of(const Entry& entry, int which, int batch, int rows, int cols) {
    const void* const given = entry.matrices[which];
    const void* const first = entry.has_pointer_arrays ? static_cast<const void* const*>(given)[batch] : given;
    return {.data = static_cast<T*>(const_cast<void*>(first)), .ld = entry.lds[which], .rows = rows, .cols = cols};
  }

  static TILEGEMM_DEVICE void multiply_tile(const Entry& entry, int tile, char* shared) {
    const int across = ceil_div(entry.n, Tile::n);
    const int down = ceil_div(entry.m, Tile::m);
    const int band = tile / across;
    const int batch = band / down;
    const Work work{.row = int64_t{band - batch * down} * Tile::m,
                    .col = int64_t{tile - band * across} * Tile::n,
                    .steps = ceil_div(entry.k, Tile::k)};
    using Scalar = ScalarOf<In>;
    const Sink sink{matrix_of<Out>(entry, 2, batch, entry.m, entry.n),
                    static_cast<Scalar>(entry.alpha),
                    static_cast<Scalar>(entry.beta),
                    0,
                    0,
                    {},
                    {}};
    sink.template prefetch<Workers>(work, Tile::m, Tile::n);
    if (entry.is_a_k_major) {
      entry.is_b_k_major ? stage_sums<Major::k, Major::k>(entry, work, batch, shared)
                         : stage_sums<Major::k, Major::mn>(entry, work, batch, shared);
    } else {
      entry.is_b_k_major ? stage_sums<Major::mn, Major::k>(entry, work, batch, shared)
                         : stage_sums<Major::mn, Major::mn>(entry, work, batch, shared);
    }
    Workers::sync();
    sink.template store<Workers>(work, Staging{reinterpret_cast<Scalar*>(shared)}, 0, 0);
    Workers::sync();
  }

  template <Major A, Major B>
  static TILEGEMM_DEVICE void stage_sums(const Entry& entry, const Work& work, int batch, char* shared) {
    using BlockProduct = Product<Tile, Input<A>, Input<B>>;
    using Stages = Pipeline<Tile, BlockProduct, Workers>;
    static_assert(Stages::shared_bytes <= shared_bytes);
    BlockProduct product(Workers::member_afresh());
    if (work.steps > 0) {
      Stages::accumulate(Input<A>{matrix_of<const In>(entry, 0, batch, entry.m, entry.k)},
                         Input<B>{matrix_of<const In>(entry, 1, batch, entry.n, entry.k)}, work, product, shared,
                         [] {});
    }
    constexpr int slab_rows = BlockProduct::facts.slab_rows;
    TILEGEMM_UNROLL
    for (int slab = 0; slab < Tile::m / slab_rows; ++slab)
      product.lay_out(Staging{reinterpret_cast<ScalarOf<In>*>(shared)}, slab * slab_rows, slab);
  }
};

template <template <class, class, class> class Product, KernelSpec S>
using ListOf = ListKernel<Product, TileShapeOf<S.tile>, TypeOf<S.signature.a.element>, TypeOf<S.signature.out>>;

template <>
struct KernelFamily<Family::list_simt> {
  template <KernelSpec S, class Links>
  using Kernel = ListOf<SimtProduct, S>;
};

template <>
struct KernelFamily<Family::list_mma> {
  template <KernelSpec S, class Links>
  using Kernel = ListOf<MmaProduct, S>;
};

}  // namespace tilegemm::detail
