// The wgmma engine's less usual tiles, and clusters that share k on every engine.
#include "support/runner.hpp"

namespace support {
namespace {

constexpr tg::Policy thin{.engine = wgmma, .block = {64, 8}, .cluster_k = 8};
constexpr tg::Policy ragged{.engine = wgmma, .block = {128, 152}, .cluster = {4, 1}};
constexpr tg::Policy three{.engine = wgmma, .block = {192, 168}, .cluster = {2, 1}};
constexpr tg::Policy four{.engine = wgmma, .block = {256, 104}, .threads = {128, 4}, .cluster = {1, 2}, .cluster_k = 3};
constexpr tg::Policy across{.engine = wgmma, .block = {320, 128}};
constexpr tg::Policy both{.engine = wgmma, .block = {128, 72, 128}, .split_k = 2, .cluster_k = 2};
constexpr tg::Policy swapped{.engine = wgmma, .block = {168, 128}, .cluster = {1, 2}, .split_k = 2};
constexpr tg::Policy few_rows{.engine = wgmma, .block = {24, 256}, .cluster = {2, 1}, .cluster_k = 3};
constexpr tg::Policy turns{.engine = wgmma, .cluster = {2, 1}, .split_k = 2, .split_tiles = 3, .ping_pong = true};
constexpr tg::Policy warps{.engine = mma, .block = {64, 32, 16}, .stages = 2, .cluster_k = 5};
constexpr tg::Policy vector{.engine = gemv, .block = {1, 32}, .split_k = 2, .cluster_k = 4};

const Register wgmma_shapes_paths{
    runner<thin, f16, "NNN ddd+"_form>(),     runner<ragged, bf16, "NTN dddr"_form, float>(),
    runner<three, bf16, "NTN lul"_form>(),    runner<four, f16, "TNN ull+"_form>(),
    runner<across, bf16, "NNT dddr"_form>(),  runner<both, bf16, "NTN ddd+"_form>(),
    runner<swapped, f16, "NNN ddd+"_form>(),  runner<few_rows, bf16, "TNT dddr"_form, float>(),
    runner<turns, bf16, "NTN dddr"_form>(),   runner<warps, double, "NTN lul+"_form>(),
    runner<vector, float, "NNN ddd+"_form>(),
};

}  // namespace
}  // namespace support
