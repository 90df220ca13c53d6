// Narrow weights beside 16-bit activations on Hopper. Each warp decodes its lines from shared memory into the
// instruction's registers, while the instructions before are running.
#pragma once

#include "tilegemm/arch/narrow_wgmma.cuh"
#include "tilegemm/arch/scalar.cuh"
#include "tilegemm/engine/wgmma/kernel.cuh"
#include "tilegemm/method/narrow/layouts.hpp"
#include "tilegemm/method/narrow/pair_decoder.cuh"
#include "tilegemm/method/narrow/scale_queue.cuh"
#include "tilegemm/method/narrow/scaled_entries.cuh"

namespace tilegemm::detail {

template <class TileType, class F, bool Gathers>
class DecodingWgmmaProduct : public WgmmaProduct<TileType> {
  using T = typename TileType::Element;
  using Decoder = PairDecoder<F, T>;
  using Range = typename Decoder::Range;
  static constexpr int strips = TileType::strips;
  static constexpr int lines = 2 * strips;  // the lines of weights that a lane has
  static constexpr int block_depth = min(F::block_depth, TileType::depth);
  static constexpr int blocks = TileType::depth / block_depth;
  // The k of the instructions that start together.
  static constexpr int group_depth = 64 / strips;

 public:
  using Tile = TileType;
  using Params = Repair<ScaledEntries<F, Major::k>, EntriesOf<T, Major::k, Gathers>>;

  TILEGEMM_DEVICE void start(const Params& params, const Work& work, int warp) {
    this->fence_accumulators();
    if (work.steps == 0) return;
    const BlockScales<F>& scales = params.a.scales;
    if constexpr (Decoder::scales)
      scales_.start(work.first_step, [&](int i) { return scales.scales_of(work.batch, line_of(work, warp, i)); });
    if constexpr (F::has_zeros)
      zeros_.start(work.first_step, [&](int i) { return scales.zeros_of(work.batch, line_of(work, warp, i)); });
    TILEGEMM_UNROLL
    for (int i = 0; i < lines; ++i)
      inverse_units_[i] = Range::inverse_unit_of(scales, work.batch, line_of(work, warp, i));
  }

  // NOLINTNEXTLINE(bugprone-derived-method-shadowing-base-method): kernels take their product as a template
  TILEGEMM_DEVICE void before_waiting() {
    if constexpr (Decoder::scales) scales_.advance();
    if constexpr (F::has_zeros) zeros_.advance();
  }

  template <int Width>
  TILEGEMM_DEVICE void begin_step(const Params& /*params*/, const Work& /*work*/, uint32_t a, uint32_t b,
                                  int plane_bytes, int warp) {
    Decoder decoders[lines];
    const int lane = Team<warp_size>::member();
    const auto* const rows = static_cast<const char*>(arch::shared_pointer(a)) + warp % 4 * 16 * swizzle_bytes;
    TILEGEMM_UNROLL
    for (int first = 0; first < Tile::depth; first += group_depth) {
      Array<uint32_t, 4> fragments[group_depth / 16][strips];
      TILEGEMM_UNROLL
      for (int k = 0; k < group_depth; k += 32) {
        TILEGEMM_UNROLL
        for (int i = 0; i < lines; ++i) {
          const Array<uint32_t, 4> codes = read_codes(rows + (i / 2 * 64 + i % 2 * 8) * swizzle_bytes, lane, first + k);
          TILEGEMM_UNROLL
          for (int j = 0; j < 4; ++j) {
            if (const int at = first + k + 8 * j; at % block_depth == 0)
              decoders[i] = {Decoder::scales ? Range::in_unit(scales_.at(i, at / block_depth), inverse_units_[i]) : 1,
                             F::has_zeros ? zeros_.at(i, at / block_depth) : 0};
            fragments[k / 16 + j / 2][i / 2][j % 2 * 2 + i % 2] = decoders[i].decode(codes[j]);
          }
        }
      }
      TILEGEMM_UNROLL
      for (int i = 0; i < group_depth / 16 * strips; ++i) arch::pin(fragments[i / strips][i % strips]);
      arch::begin_wgmma_group();
      TILEGEMM_UNROLL
      for (int i = 0; i < group_depth / 16 * strips; ++i) {
        const int k = first + i / strips * 16;
        arch::multiply_registers<T, Width, true>(this->sums[i % strips], fragments[i / strips][i % strips],
                                                 arch::tile_descriptor(b, k / 64 * plane_bytes + k % 64 * bytes_of<T>));
      }
      arch::commit_wgmma_group();
      if (first + group_depth < Tile::depth) arch::wait_for_wgmma_groups<1>();
    }
  }

  TILEGEMM_DEVICE bool finish(const Params& params, const Round& work, int warp) {
    if constexpr (Range::needs_repair) {
      if (work.steps == 0) return true;
      PlacedSums<Tile> placed{this->sums, warp};
      TILEGEMM_UNROLL
      for (int i = 0; Range::has_unit && i < lines; ++i) {
        const float unit = Range::unit_of(params.a.scales, work.batch, line_of(work, warp, i));
        TILEGEMM_UNROLL
        for (int j = 0; j < placed.own.n; ++j) placed.sum(i, j) *= unit;
      }
      placed.repair(params, work);
    }
    return true;
  }

 private:
  static TILEGEMM_DEVICE int64_t line_of(const Work& work, int warp, int i) {
    return work.row + Tile::row_of(warp) + warp % 4 * 16 + i / 2 * 64 + i % 2 * 8 + Team<warp_size>::member() / 4;
  }

  // Reads the lane's share of 32 codes from k on, which is two in every eight. The factor puts a byte's halves 16 bits
  // apart.
  static TILEGEMM_DEVICE Array<uint32_t, 4> read_codes(const char* rows, int lane, int k) {
    Array<uint32_t, 4> codes;
    if constexpr (F::packed == 2)
      codes = arch::load_array<4>(reinterpret_cast<const uint32_t*>(rows + swizzled(lane / 4, k / 32)));
    TILEGEMM_UNROLL
    for (int j = 0; j < 4; ++j) {
      codes[j] = F::packed == 2
                     ? arch::byte_of(codes[j], lane % 4) * 0x1001U
                     : arch::load_word<2>(rows + swizzled(lane / 4, k / 16 + j / 2) + j % 2 * 8 + lane % 4 * 2);
    }
    return codes;
  }

  ScaleQueue<F, lines, blocks> scales_;
  ScaleQueue<F, lines, blocks> zeros_;
  float inverse_units_[lines];
};

template <>
struct KernelFamily<Family::decoding_wgmma> {
  template <KernelSpec S, class Links,
            class Wgmma = arch::WgmmaFor<TypeOf<Sides(S.signature).activations>, Math::native>>
  using Kernel = LeanOrPersistent<DecodingWgmmaProduct<WgmmaTile<Wgmma, decoding_tile(S)>,
                                                       FormatOf<Sides(S.signature).weights>, S.signature.gathers()>,
                                  S, Links>;
};

}  // namespace tilegemm::detail
