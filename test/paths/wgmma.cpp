// The wgmma engine: its usual and less usual tiles and every cluster, and clusters that share k on every engine.
#include "words.hpp"

namespace paths {
namespace {

constexpr tg::Policy wide{.engine = wgmma, .cluster = {2, 1}};
constexpr tg::Policy tall{.engine = wgmma, .block = {256, 128}, .stages = 2, .cluster = {2, 2}};
constexpr tg::Policy small{.engine = wgmma, .block = {64, 64}, .stages = 3, .cluster = {1, 4}, .split_k = 3};
constexpr tg::Policy odd{.engine = wgmma, .block = {128, 192}, .cluster = {1, 2}};
constexpr tg::Policy split{.engine = wgmma, .block = {128, 128}, .cluster = {4, 1}, .split_k = 2};
constexpr tg::Policy rounding{.engine = wgmma, .math = tf32, .block = {128, 128}, .cluster = {1, 2}};
constexpr tg::Policy thin{.engine = wgmma, .block = {64, 8}, .cluster_k = 8};
constexpr tg::Policy ragged{.engine = wgmma, .block = {128, 152}, .cluster = {4, 1}};
constexpr tg::Policy three{.engine = wgmma, .block = {192, 168}, .cluster = {2, 1}};
constexpr tg::Policy four{.engine = wgmma, .block = {256, 104}, .threads = {128, 4}, .cluster = {1, 2}, .cluster_k = 3};
constexpr tg::Policy across{.engine = wgmma, .block = {320, 128}};
constexpr tg::Policy both{.engine = wgmma, .block = {128, 72, 128}, .split_k = 2, .cluster_k = 2};
constexpr tg::Policy swapped{.engine = wgmma, .block = {168, 128}, .cluster = {1, 2}, .split_k = 2};
constexpr tg::Policy few_rows{.engine = wgmma, .block = {24, 256}, .cluster = {2, 1}, .cluster_k = 3};
constexpr tg::Policy turns{.engine = wgmma, .cluster = {2, 1}, .split_k = 2, .split_tiles = 3, .ping_pong = true};
constexpr tg::Policy lean{.engine = wgmma, .block = {128, 112}, .stages = 2, .cluster = {2, 1}, .lean = true};
constexpr tg::Policy lean_deep{.engine = wgmma, .block = {64, 80}, .cluster_k = 3, .lean = true};
constexpr tg::Policy lean_swapped{
    .engine = wgmma, .block = {176, 192}, .cluster = {1, 2}, .cluster_k = 2, .lean = true};
constexpr tg::Policy lean_low{.engine = wgmma, .block = {48, 64, 128}, .stages = 3, .lean = true};
constexpr tg::Policy lean_tiny{.engine = wgmma, .block = {64, 32}, .cluster = {2, 2}, .lean = true};
constexpr tg::Policy warps{.engine = mma, .block = {64, 32, 16}, .stages = 2, .cluster_k = 5};
constexpr tg::Policy row{.engine = gemv, .block = {1, 32}, .split_k = 2, .cluster_k = 4};

// clang-format off
const Register all{
    path(wide, bf16, "NNN ddd+"_form),
    path(wide, f16, "TTN ull+"_form),
    path(tall, f16, "TNN lud+"_form, f32),
    path(small, bf16, "NTT dlu+"_form),
    path(odd, bf16, "TNN ddd+"_form, f32),
    path(split, f16, "NNN uuu+"_form),
    path(rounding, f32, "TNN lld+"_form),
    path(rounding, f32, "NTN ddl"_form),
    path(thin, f16, "NNN ddd+"_form),
    path(ragged, bf16, "NTN dddr"_form, f32),
    path(three, bf16, "NTN lul"_form),
    path(four, f16, "TNN ull+"_form),
    path(across, bf16, "NNT dddr"_form),
    path(both, bf16, "NTN ddd+"_form),
    path(swapped, f16, "NNN ddd+"_form),
    path(few_rows, bf16, "TNT dddr"_form, f32),
    path(turns, bf16, "NTN dddr"_form),
    path(lean, bf16, "NNN"_form),
    path(lean_deep, f16, "TNN ddd+"_form),
    path(lean_swapped, bf16, "NTT dddr"_form, f32),
    path(lean_low, f16, "TTN"_form),
    path(lean_tiny, bf16, "NTN ddd+"_form),
    path(warps, f64, "NTN lul+"_form),
    path(row, f32, "NNN ddd+"_form),
    // Only automatic choice has tiles that narrow at run time.
    path(native, bf16, "NTN"_form),
};
// clang-format on

}  // namespace
}  // namespace paths
