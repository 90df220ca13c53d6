// The product of one plane of bytes with another. That of the magnitudes ends in the guard's verdicts, and those of the
// residues in scratch memory.
#pragma once

#include "tilegemm/engine/wgmma/kernel.cuh"
#include "tilegemm/method/guarded/judge.cuh"
#include "tilegemm/method/modular/params.hpp"
#include "tilegemm/method/modular/scheduler.hpp"

namespace tilegemm::detail {

template <class TileType, int Residues>
class ModularProduct : public WgmmaProduct<TileType> {
  static constexpr int count = TileType::cols / 2;
  static constexpr int per_guard_tile = guard_cols / 2;

  using Patches = ResiduePatches<Residues>;

 public:
  using Tile = TileType;

  using Params = ModularParams<Residues>;
  static constexpr bool is_additive = false;
  // So many products of two bytes, and one residue, stay below 2^31.
  static constexpr int max_steps = 32768 / Tile::depth;

  static TILEGEMM_DEVICE int plane_of(const Work& work) { return arch::uniform(work.slice); }

  TILEGEMM_DEVICE void make_room(const Params& params, const Work& work) {
    const Modulus modulus = params.moduli[plane_of(work)];
    TILEGEMM_UNROLL
    for (int i = 0; i < count; ++i) this->sums[0][i] = modulus.reduce(this->sums[0][i]);
  }

  TILEGEMM_DEVICE bool finish(const Params& params, const Work& work, int warp) {
    const Guard<IntegerScale>& guard = params.guard;
    const auto& sums = this->sums[0];
    const int plane = plane_of(work);
    TILEGEMM_UNROLL
    for (int first = 0; first < count; first += per_guard_tile) {
      const Judge judge(work, warp, 2 * first);
      if (!judge.is_in_c(guard.shape)) break;
      if (plane == Residues) {
        uint64_t doubts = 0;
        if (work.steps > 0) {
          const auto scales = judge.scales_in(guard);
          doubts = Judge::doubts([&](int i) {
            return static_cast<float>(sums[first + i]) >= scales.row_of(i).threshold + scales.col_of(i).threshold;
          });
        }
        judge.accepts(guard.verdicts, guard.shape, doubts);
        continue;
      }
      const int64_t tile = guard.verdicts.index_of(work.batch, work.row + Tile::row_of(warp), work.col + 2 * first);
      uint32_t* const to =
          params.patches.at(tile, warp % 4 * Patches::across_tile, plane, 0, Team<warp_size>::member_afresh());
      TILEGEMM_UNROLL
      for (int half = 0; half < 2 * Patches::across_tile; ++half) {
        const uint32_t* const residues = &sums[first + 8 * half];
        arch::store_array<true>(Patches{to}.at(0, half / 2, 0, half % 2, 0),
                                Array<uint32_t, 2>{{arch::pack_bytes(residues), arch::pack_bytes(residues + 4)}});
      }
    }
    return false;
  }
};

// The planes are masked already.
template <>
struct KernelFamily<Family::modular> {
  using Planes = TmaOperand<Major::k, false, false, false>;

  template <KernelSpec S, class Links, int Residues = residue_count<TypeOf<S.signature.a.element>>>
  using Kernel = WgmmaKernel<ModularProduct<WgmmaTile<arch::WgmmaU8, residues_tile(S)>, Residues>,
                             PlaneScheduler<Residues, S.signature.masked>, Planes, Planes, NullSink>;
};

}  // namespace tilegemm::detail
