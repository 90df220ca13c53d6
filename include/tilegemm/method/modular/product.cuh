// The product of one plane of bytes with another. That of the magnitudes ends in the guard's verdicts, and those of the
// residues in scratch memory.
#pragma once

#include "tilegemm/engine/multistage.cuh"
#include "tilegemm/engine/wgmma/kernel.cuh"
#include "tilegemm/method/guarded/judge.cuh"
#include "tilegemm/method/modular/params.hpp"
#include "tilegemm/method/modular/scheduler.hpp"
#include "tilegemm/tile/mma_planes.cuh"

namespace tilegemm::detail {

// So many products of two bytes, and one residue, stay below 2^31.
inline constexpr int max_unreduced_terms = 32768;

template <class Placed>
TILEGEMM_DEVICE void reduce_sums(Placed&& sums, Modulus modulus) {
  constexpr Policy::Grid own = std::remove_reference_t<Placed>::own;
  TILEGEMM_UNROLL
  for (int i = 0; i < own.m * own.n; ++i)
    sums.sum(i / own.n, i % own.n) = modulus.reduce(sums.sum(i / own.n, i % own.n));
}

template <class Placed>
TILEGEMM_DEVICE void judge_magnitudes(const Judge<Placed>& judge, const Guard<IntegerScale>& guard, bool has_steps) {
  uint64_t doubts = 0;
  if (has_steps) {
    const auto scales = judge.scales_in(guard, judge.row_scales(guard));
    doubts = judge.doubts([&](int i) {
      return static_cast<float>(judge.sum(i)) >= scales.row_of(i).threshold + scales.col_of(i).threshold;
    });
  }
  judge.accepts(guard.verdicts, guard.shape, judge.those_that_matter(guard.shape, doubts) != 0);
}

// A thread has two rows and eight columns of each of its patches.
template <class Placed, int Residues>
TILEGEMM_DEVICE void store_residues(const Judge<Placed>& judge, const ModularParams<Residues>& params, int plane) {
  using Patches = ResiduePatches<Residues>;
  constexpr Policy::Grid own = Judge<Placed>::own;
  const int64_t tile = params.guard.verdicts.index_of(judge.batch(), judge.top(), judge.left());
  const auto patch_of = [&](int i) {
    return static_cast<int>(judge.row(i) - judge.top()) / Patches::rows * Patches::across_tile +
           static_cast<int>(judge.col(i) - judge.left()) / Patches::cols;
  };
  TILEGEMM_UNROLL
  for (int top = 0; top < own.m * own.n; top += 2 * own.n) {
    const Patches first{params.patches.at(tile, patch_of(top), plane, 0, Team<warp_size>::member_afresh())};
    TILEGEMM_UNROLL
    for (int half = 0; half < own.n / 4; ++half) {
      uint32_t residues[8];
      TILEGEMM_UNROLL
      for (int i = 0; i < 8; ++i) residues[i] = judge.sum(top + i / 2 % 2 * own.n + 4 * half + i / 4 * 2 + i % 2);
      arch::store_array<true>(first.at(0, half / 2, 0, half % 2, 0),
                              Array<uint32_t, 2>{{arch::pack_bytes(residues), arch::pack_bytes(residues + 4)}});
    }
  }
}

template <class Placed, int Residues>
TILEGEMM_DEVICE void finish_plane(Placed& sums, const ModularParams<Residues>& params, const Work& work, int plane) {
  TILEGEMM_UNROLL
  for (int part = 0; part < Judge<Placed>::parts; ++part) {
    const Judge<Placed> judge(sums, work, part);
    if (!judge.is_in_c(params.guard.shape)) break;
    plane == Residues ? judge_magnitudes(judge, params.guard, work.steps > 0) : store_residues(judge, params, plane);
  }
}

template <class Tile, int Residues>
class WgmmaModularProduct : public WgmmaProduct<Tile> {
 public:
  using Params = ModularParams<Residues>;
  static constexpr bool is_additive = false;
  static constexpr int max_steps = max_unreduced_terms / Tile::depth;

  static TILEGEMM_DEVICE int plane_of(const Work& work) { return arch::uniform(work.slice); }

  TILEGEMM_DEVICE void make_room(const Params& params, const Work& work) {
    reduce_sums(PlacedSums<Tile>{this->sums, 0, 0}, params.moduli[plane_of(work)]);
  }

  TILEGEMM_DEVICE bool finish(const Params& params, const Work& work, int warp) {
    PlacedSums<Tile> placed{this->sums, warp};
    finish_plane(placed, params, work, plane_of(work));
    return false;
  }
};

template <class Tile, int Residues, class Base = MmaPlaneProduct<arch::MmaU8, Tile, Major::k, Major::k, 1>>
class MmaModularProduct : public Base {
 public:
  using Params = ModularParams<Residues>;
  using Base::Base;

  // NOLINTBEGIN(bugprone-derived-method-shadowing-base-method): kernels take their products as templates
  static TILEGEMM_DEVICE int plane_of(const Work& work) { return work.slice; }

  TILEGEMM_DEVICE void multiply(const typename Base::Fragments& fragments, int part) {
    Base::multiply(fragments, part);
    if (part != Base::parts - 1) return;
    place_ += step_unit;
    if (place_ < step_unit) arch::in_own_branch([&] { reduce_sums(*this, moduli_[place_]); });
  }
  // NOLINTEND(bugprone-derived-method-shadowing-base-method)

  TILEGEMM_DEVICE void start(const Params& params, const Work& work) {
    moduli_ = params.moduli;
    place_ = work.slice;
  }

  TILEGEMM_DEVICE bool finish(const Params& params, const Work& work) {
    reduce_sums(*this, params.moduli[work.slice]);
    finish_plane(*this, params, work, work.slice);
    return false;
  }

 private:
  // The main loop has one register to spare. Its low bits have the plane, and its high ones count the steps, and wrap
  // round to 0 when the sums must be reduced.
  static constexpr auto step_unit = static_cast<uint32_t>((uint64_t{1} << 32U) / (max_unreduced_terms / (2 * Tile::k)));

  const Modulus* moduli_ = nullptr;
  uint32_t place_ = 0;
};

template <KernelSpec S>
inline constexpr int residues_of = residue_count<TypeOf<S.signature.a.element>>;

// The planes are masked already.
template <>
struct KernelFamily<Family::modular_wgmma> {
  using Planes = TmaOperand<Major::k, false, false, false>;

  template <KernelSpec S, class Links, class Tile = WgmmaTile<arch::WgmmaU8, wgmma_plane_tile(S, residue_product)>>
  using Kernel = WgmmaKernel<WgmmaModularProduct<Tile, residues_of<S>>,
                             PlaneScheduler<residues_of<S>, S.signature.masked>, Planes, Planes, NullSink>;
};

template <>
struct KernelFamily<Family::modular_mma> {
  template <KernelSpec S, class Links>
  using Kernel = PlaneKernel<MmaModularProduct<TileShapeOf<S.tile>, residues_of<S>>,
                             PlaneScheduler<residues_of<S>, S.signature.masked>, NullSink>;
};

}  // namespace tilegemm::detail
