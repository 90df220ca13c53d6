// FP8, INT8 and narrow weights, and quantising.
#include "words.hpp"

namespace paths {
namespace {

constexpr tg::Policy bytes{.engine = mma, .block = {32, 32}, .stages = 2};
constexpr tg::Policy split{.engine = mma, .block = {32, 16}, .split_k = 2};
constexpr tg::Policy decoding{.engine = mma, .block = {16, 32, 64}, .stages = 2, .split_k = 2};
constexpr tg::Policy few_rows{.engine = gemv};
constexpr tg::Policy few_columns{.engine = gemv, .block = {16, 8}, .split_k = 2};
constexpr tg::Policy two_warps{.engine = gemv, .threads = {1, 64}};
constexpr tg::Policy on_fmas{.block = {32, 32, 16}, .threads = {8, 4}};
constexpr tg::Policy wide{.engine = wgmma, .cluster = {2, 1}};
constexpr tg::Policy square{.engine = wgmma, .block = {128, 128}, .split_k = 2};
constexpr tg::Policy fast{.engine = wgmma, .math = fp8_fast_sum, .block = {64, 64}, .cluster_k = 3};
constexpr tg::Policy last_split{.engine = wgmma, .cluster = {1, 2}, .split_k = 2, .split_tiles = 1};
constexpr tg::Policy few{.engine = wgmma, .block = {16, 128, 256}, .stages = 3, .cluster_k = 2};
constexpr tg::Policy many{.engine = wgmma, .block = {128, 256, 128}, .cluster = {1, 2}};
constexpr tg::Policy some{.engine = wgmma, .block = {32, 64, 128}, .cluster = {2, 1}, .split_k = 2};
constexpr tg::Policy on_the_left{.engine = wgmma, .block = {128, 64, 128}};
constexpr tg::Policy eight{.engine = wgmma, .block = {8, 128, 128}};
constexpr tg::Policy lean{.engine = wgmma, .block = {64, 128, 128}, .cluster_k = 2, .lean = true};
constexpr tg::Policy lean_square{.engine = wgmma, .block = {64, 64, 128}, .lean = true};
constexpr tg::Policy two_parts{.engine = wgmma, .block = {256, 128}, .cluster = {1, 2}};
constexpr tg::Policy four_warpgroups{.engine = wgmma, .block = {256, 16}, .cluster_k = 2};
constexpr tg::Policy lean_low{.engine = wgmma, .block = {32, 64}, .lean = true};

Runner quantizing(const Operand& x, const Operand& to) { return path(native, operation(Operation::quantize, x, to)); }

// clang-format off
const Register all{
    path(split, product(rows(e4m3).lower().scaled(1, 128, cols(f32)), rows(e5m2).scaled(128, 128, rows(power_of_two)), cols(bf16), {probe})),
    path(split, product(cols(s8), cols(s8).upper(), rows(s32).lower())),
    path(bytes, product(rows(s8).scaled(1, whole, rows(f16)), Interleaved{cols(s8).scaled(whole, 1, rows(f32))},
                        rows(e4m3).scaled(1, 128, rows(f32)).automatic(), {gate})),
    path(decoding, product(rows(bf16), cols(u4).lower().scaled(32, 1, rows(f16)).with_zeros(), cols(s8).scaled(3, 5, rows(f32)))),
    path(on_fmas, product(cols(e2m1).scaled(2, 16, rows(e4m3)), rows(f16), rows(f32))),
    path(few_rows, product(rows(bf16), Interleaved{cols(u4).scaled(16, 1, rows(f32)).with_zeros()}, rows(bf16), {gate})),
    path(two_warps, product(rows(f16), cols(u4).scaled(128, 1, cols(f16)).with_zeros(), rows(f32))),
    path(few_columns, product(cols(f16), rows(s8).scaled(whole, 1, rows(f16)), cols(f16), {probe})),
    path(wide, product(rows(e4m3).scaled(1, 128, rows(f32)), cols(e4m3).scaled(128, 128, cols(f32)), rows(bf16))),
    path(square, product(rows(e5m2).lower().scaled(1, 128, cols(power_of_two)), rows(e4m3).upper().scaled(128, 1, rows(f16)),
                         cols(f32).upper(), {probe})),
    path(lean, product(rows(e4m3).scaled(1, 128, rows(f32)), cols(e4m3).scaled(128, 128, cols(f32)), rows(bf16))),
    path(lean_square, product(rows(bf16), cols(u4).scaled(64, 1, rows(bf16)).with_zeros(), rows(bf16))),
    path(lean_square, product(rows(s8), cols(s8), rows(s32))),
    path(fast, product(cols(e4m3).scaled(whole, whole, rows(f32)), cols(e5m2).scaled(whole, 1, rows(bf16)), rows(f16))),
    path(last_split, product(rows(s8), cols(s8), rows(s32))),
    path(wide, product(rows(s8).scaled(1, whole, rows(f32)), Interleaved{cols(s8).scaled(whole, 1, rows(f32))},
                       rows(e4m3).scaled(1, 128, cols(f32)).automatic(), {gate})),
    path(few, product(rows(bf16), cols(u4).scaled(128, 1, cols(bf16)).with_zeros(), rows(bf16))),
    path(many, product(cols(f16), rows(s4).scaled(64, 1, rows(f32)), rows(f32), {probe})),
    path(some, product(rows(bf16), Interleaved{cols(e2m1).scaled(32, 1, rows(power_of_two))}, rows(e4m3).scaled(whole, whole, rows(f32)), {gate})),
    path(on_the_left, product(rows(s8).scaled(1, whole, rows(f32)).with_zeros(), cols(bf16), rows(f32))),
    path(eight, product(rows(f16), cols(e4m3).scaled(16, 3, rows(e4m3)), rows(f16))),
    path(two_parts, product(rows(e4m3).scaled(1, 128, cols(f32)), cols(u4).scaled(128, 1, rows(f16)).with_zeros(), rows(bf16))),
    path(four_warpgroups, product(cols(e2m1).scaled(1, 16, rows(e4m3)), rows(e5m2).scaled(whole, 1, rows(f32)), rows(f32), {probe})),
    path(lean_low, product(rows(e4m3).scaled(1, whole, rows(f32)), cols(s4).scaled(64, 1, rows(bf16)), rows(f16))),
    path(decoding, product(rows(e4m3).scaled(1, whole, rows(f32)), rows(s4).scaled(whole, 1, rows(f32)).with_zeros(), rows(f32))),
    path(decoding, product(rows(f16), cols(f16), cols(s8).scaled(1, 32, rows(power_of_two)).automatic(), {probe})),
    quantizing(rows(bf16), rows(e4m3).scaled(1, 128, cols(f32)).automatic()),
    quantizing(rows(f32), cols(e2m1).scaled(32, 1, rows(power_of_two)).automatic()),
    quantizing(cols(f16), rows(e5m2).scaled(128, 128, rows(bf16)).automatic()),
    quantizing(rows(f32), rows(s4).scaled(3, 6, rows(e4m3)).automatic()),
    quantizing(rows(bf16), rows(s8).scaled(whole, 1, rows(f32)).automatic()),
    quantizing(cols(f16), cols(u4).scaled(16, 1, cols(f16)).with_zeros()),
};
// clang-format on

}  // namespace
}  // namespace paths
