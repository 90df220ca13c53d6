// Rebuilds the sums of the accepted tiles from their residues, and gives them to the sink. A warp takes a patch at a
// time.
#pragma once

#include "tilegemm/core/kernel_spec.hpp"
#include "tilegemm/epilogue/sinks.cuh"
#include "tilegemm/method/modular/params.hpp"

namespace tilegemm::detail {

template <class Sink>
struct RebuildKernel {
  using Sum = typename Sink::Scalar;
  using Basis = RemainderBasis<Sum>;
  using Patches = ResiduePatches<residue_count<Sum>>;
  using Staging = StagingTile<Sum, Patches::rows, Patches::cols>;
  using Warp = Team<warp_size>;

  static constexpr Target needs = planes_need;
  static constexpr int threads = Patches::per_tile * warp_size;
  static constexpr int blocks_per_sm = 1;

  struct Params {
    Guard<IntegerScale> guard;
    Patches patches;
    int64_t tiles;
    Basis basis;
    Sink sink;
  };

  static TILEGEMM_DEVICE void run(const Params& params, char* shared) {
    const int warp = arch::thread_index() / warp_size;
    const int64_t warps = arch::block_size() / warp_size;
    const Staging staging{reinterpret_cast<Sum*>(shared + warp * Staging::bytes)};
    arch::wait_for_previous_kernel();
    for (int64_t index = arch::block_index() * warps + warp; index < params.tiles * Patches::per_tile;
         index += arch::block_count() * warps)
      rebuild(params, index / Patches::per_tile, static_cast<int>(index % Patches::per_tile), staging);
  }

 private:
  static constexpr int parts = parts_of<Sum>;
  // The words of each residue that a lane takes at once.
  static constexpr int words = 2 / parts;

  static TILEGEMM_DEVICE void rebuild(const Params& params, int64_t tile, int patch, const Staging& staging) {
    const Verdicts& verdicts = params.guard.verdicts;
    const Shape& shape = params.guard.shape;
    const int down = ceil_div(verdicts.window.rows.count, guard_rows);
    const int across = ceil_div(verdicts.window.cols.count, guard_cols);
    const int band = small_quotient(tile, across);
    const Work work{
        verdicts.window.rows.first + int64_t{band % down} * guard_rows + patch / Patches::across_tile * Patches::rows,
        verdicts.window.cols.first + (tile - int64_t{band} * across) * guard_cols +
            patch % Patches::across_tile * Patches::cols,
        band / down};
    const auto rows = static_cast<int>(min<int64_t>(Patches::rows, shape.m - work.row));
    const auto cols = static_cast<int>(min<int64_t>(Patches::cols, shape.n - work.col));
    if (rows <= 0 || cols <= 0) return;
    // Only a tile with something to store has a verdict, and only one with terms has residues.
    if (!shape.c.stores_any(work.row - work.col, rows, cols) && shape.c.option != MaskOption::zero_rest) return;
    if (verdicts.tally->any_rejected && verdicts.rejected[tile]) return;
    const bool has_terms = !shape.terms_of(work.row, work.col, rows, cols).empty();
    params.sink.template prefetch<Warp>(work, Patches::rows, Patches::cols);

    TILEGEMM_NO_UNROLL
    for (int first = 0; first < 4; first += words) {
      const int lane = Warp::member();
      const int left = first * 8 + lane % 4 * 2;
      Array<Sum, 2> pairs[2 * words] = {};
      if (has_terms)
        rebuild_words(params, params.patches.at(tile, patch, 0, first / 2, lane) + first % 2,
                      {work.row + lane / 4, work.col + left, work.batch}, pairs);
      TILEGEMM_UNROLL
      for (int i = 0; i < 2 * words; ++i)
        arch::store_array(staging.at(lane / 4 + i % 2 * 8, left + i / 2 * 8), pairs[i]);
    }
    Warp::sync();
    params.sink.template store<Warp>(work, staging, 0, 0);
    Warp::sync();
  }

  // A lane's pairs of neighbours, 8 rows and 8 columns apart from `first` on.
  static TILEGEMM_DEVICE void rebuild_words(const Params& params, uint32_t* from, Coord first,
                                            Array<Sum, 2> (&pairs)[2 * words]) {
    const auto batch = static_cast<int>(first.batch);
    Array<uint32_t, words> residues[residue_count<Sum>];
    TILEGEMM_UNROLL
    for (int i = 0; i < residue_count<Sum>; ++i) residues[i] = arch::load_array<words>(Patches{from}.at(0, 0, i, 0, 0));
    const IntegerScale* const rows = params.guard.a.at(batch, first.row);
    const IntegerScale* const cols = params.guard.b.at(batch, first.col);
    TILEGEMM_UNROLL
    for (int j = 0; j < 4 * words; ++j) {
      Array<typename Basis::Limbs, parts> sums = {};
      TILEGEMM_UNROLL
      for (int i = 0; i < modulus_count<Sum>; ++i) {
        Array<uint32_t, parts> own;
        TILEGEMM_UNROLL
        for (int part = 0; part < parts; ++part) own[part] = arch::byte_of(residues[i * parts + part][j / 4], j % 4);
        params.basis.add(sums, i, own);
      }
      const int exponent = rows[j / 2 % 2 * 8].exponent + cols[j / 4 * 8 + j % 2].exponent;
      Array<RealOf<Sum>, parts> value;
      TILEGEMM_UNROLL
      for (int part = 0; part < parts; ++part)
        value[part] = static_cast<RealOf<Sum>>(scalbn(params.basis.value_of(sums[part]), exponent));
      pairs[j / 2][j % 2] = arch::bit_cast<Sum>(value);
    }
  }
};

template <>
struct KernelFamily<Family::rebuild> {
  template <KernelSpec S, class Links>
  using Kernel = RebuildKernel<SinkOf<S.signature, Links>>;
};

}  // namespace tilegemm::detail
