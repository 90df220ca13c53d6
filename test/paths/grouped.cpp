// Groups along each size, gathers and scatters.
#include "words.hpp"

namespace paths {
namespace {

constexpr tg::Policy on_fmas{.block = {24, 32, 8}, .threads = {8, 4}};
constexpr tg::Policy small{.engine = mma, .block = {32, 32}, .stages = 2};
constexpr tg::Policy sliced{.engine = mma, .block = {32, 32}, .stages = 2, .split_k = 7};
constexpr tg::Policy vectors{.engine = gemv, .block = {1, 32}};
constexpr tg::Policy sliced_vectors{.engine = gemv, .block = {32, 1}, .split_k = 3};
constexpr tg::Policy few_rows{.engine = gemv};
constexpr tg::Policy narrow{.engine = panel};
constexpr tg::Policy shallow{.engine = small_k};
constexpr tg::Policy across{.engine = wgmma, .cluster = {1, 2}};
constexpr tg::Policy sliced_across{.engine = wgmma, .cluster = {1, 2}, .split_k = 5};
constexpr tg::Policy down{.engine = wgmma, .block = {128, 128}, .cluster = {2, 1}};
constexpr tg::Policy deep{
    .engine = wgmma, .block = {64, 128, 128}, .stages = 3, .cluster = {2, 1}, .split_k = 4, .cluster_k = 2};
constexpr tg::Policy swapped{.engine = wgmma, .block = {16, 128}, .cluster_k = 2};
constexpr tg::Policy by_turns{.engine = wgmma, .ping_pong = true};
constexpr tg::Policy decoding{.engine = wgmma, .block = {32, 128, 128}};
constexpr tg::Policy few_tokens{.engine = wgmma, .block = {8, 128, 128}};

const std::vector<Link> every_output{probe,
                                     add(rows(f32).gathered_rows()),
                                     store(cols(f16)),
                                     reduce_rows(Op::sum, f32),
                                     reduce_cols(Op::arg_max),
                                     reduce_all(Op::arg_min)};

// Gathered, gated and scattered, as in a mixture of experts.
const Product routed = product(rows(bf16).gathered_rows().grouped_rows(), Interleaved{cols(bf16)},
                               rows(bf16).gathered_rows().grouped_rows(), {gate});

// clang-format off
const Register all{
    path(on_fmas, product(cols(f32).grouped_rows(), rows(f32), cols(f32).grouped_rows(), {probe})),
    path(small, product(cols(f16).grouped_cols(), rows(f16).grouped_rows(), rows(f32), {probe})),
    path(sliced, product(rows(f64).grouped_cols(), rows(f64).gathered_rows().grouped_rows(), cols(f64), {probe})),
    path(small, routed),
    path(small, product(rows(f16).grouped_rows(), rows(f16), rows(f32).grouped_rows(), every_output)),
    path(vectors, product(rows(f32), rows(f32).grouped_cols(), rows(f32).gathered_cols().grouped_cols(), every_output)),
    path(sliced_vectors, product(cols(f32).grouped_cols(), rows(f32).grouped_rows(), rows(f32), {probe})),
    path(narrow, product(cols(f32).grouped_cols(), rows(f32).grouped_rows(), rows(f32), {probe})),
    path(shallow, product(rows(f16).grouped_rows(), cols(f16), rows(f16).grouped_rows(), {probe})),
    path(on_fmas, product(cols(f32).gathered_rows(), cols(f32).gathered_cols(), rows(f32), {probe})),
    path(small, product(rows(e4m3).gathered_rows().grouped_rows().scaled(1, 128, rows(f32).gathered_rows()), cols(e4m3).scaled(128, 128, rows(f32)),
                        rows(e4m3).grouped_rows().scaled(1, 128, rows(f32)).automatic(), {probe})),
    path(sliced, product(rows(s8).grouped_cols().scaled(whole, whole, rows(f32)), rows(s8).grouped_rows().scaled(whole, 1, rows(f16)), rows(f32), {probe})),
    path(few_rows, product(rows(f16).grouped_rows(), cols(u4).scaled(128, 1, rows(f16)).with_zeros(), rows(f16).grouped_rows(), {probe})),
    path(across, product(rows(bf16).grouped_rows(), cols(bf16), rows(bf16).grouped_rows(), {probe})),
    path(down, product(cols(f16), rows(f16).grouped_cols(), rows(f32).grouped_cols(), {probe})),
    path(sliced_across, product(cols(bf16).grouped_cols(), rows(bf16).grouped_rows(), rows(bf16), {probe})),
    path(deep, product(rows(f16).grouped_cols(), rows(f16).gathered_rows().grouped_rows(), rows(f32), every_output)),
    path(swapped, product(rows(f16).grouped_rows(), rows(f16), rows(f16).grouped_rows(), every_output)),
    path(by_turns, routed),
    path(across, product(rows(e4m3).gathered_rows().grouped_rows().scaled(1, 128, cols(f32)), cols(e4m3).scaled(128, 128, rows(f32)),
                         rows(e4m3).grouped_rows().scaled(1, 128, rows(f32)).automatic(), {probe})),
    path(down, product(cols(f16).gathered_cols(), cols(f16).gathered_cols(), rows(f32))),
    path(decoding, product(rows(e4m3).gathered_rows().grouped_rows().scaled(1, whole, rows(f32).gathered_rows()),
                           Interleaved{cols(s4).scaled(128, 1, rows(bf16))}, rows(bf16).grouped_rows(), {gate})),
    path(few_tokens, product(rows(bf16).gathered_rows().grouped_rows(), cols(s4).scaled(64, 1, rows(bf16)), rows(bf16).grouped_rows(), {probe})),
};
// clang-format on

}  // namespace
}  // namespace paths
