// Fused epilogues on wgmma, and in clusters.
#include "runner.hpp"

namespace support {
namespace {

constexpr tg::Policy wide{.engine = wgmma, .block = {128, 208}, .cluster = {2, 1}, .split_k = 3, .split_tiles = 2};
constexpr tg::Policy four_strips{.engine = wgmma, .block = {128, 128}, .threads = {32, 8}, .cluster_k = 2};
constexpr tg::Policy swapped{.engine = wgmma, .block = {24, 128}, .cluster = {1, 2}};
constexpr tg::Policy turns{.engine = wgmma, .cluster = {1, 2}, .ping_pong = true};
constexpr tg::Policy staggered{.engine = wgmma, .cluster = {2, 1}};
constexpr tg::Policy shared_k{.engine = mma, .block = {32, 64, 16}, .cluster_k = 3};

const RegisterFused hopper_paths{
    fused_runner<wide, Recipe::gating, bf16, "NTN"_form>(),
    fused_runner<four_strips, Recipe::reductions, f16, "TNN udl"_form, float>(),
    fused_runner<swapped, Recipe::rotating, bf16, "NTT"_form>(),
    fused_runner<turns, Recipe::nearest, f16, "NTN"_form>(),
    fused_runner<staggered, Recipe::nearest, bf16, "TNN ddl"_form>(),
    fused_runner<shared_k, Recipe::discarding, float, "NNN"_form>(),
};

}  // namespace
}  // namespace support
