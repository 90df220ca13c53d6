// Calls that pair, store or reduce, on every kind of sink.
#include "words.hpp"

namespace paths {
namespace {

// Its last warp is not whole, and its strips are six rows high.
constexpr tg::Policy uneven{.engine = simt, .block = {18, 40, 4}, .threads = {3, 20}, .stages = 2};
constexpr tg::Policy square{.engine = mma, .block = {32, 64, 16}, .threads = {8, 8}};
constexpr tg::Policy split{.engine = mma, .block = {32, 32, 8}, .threads = {8, 4}, .split_k = 19};
constexpr tg::Policy shared_k{.engine = mma, .block = {32, 64, 16}, .cluster_k = 3};
// These four leave their sums in scratch memory.
constexpr tg::Policy odd{.engine = simt, .block = {21, 15, 6}, .threads = {7, 5}, .split_k = 2};
constexpr tg::Policy shallow{.engine = small_k, .block = {32, 0, 16}, .threads = {4, 8}};
constexpr tg::Policy narrow{.engine = panel, .block = {40, 23, 8}};
constexpr tg::Policy row{.engine = gemv, .block = {1, 64, 16}};
constexpr tg::Policy wide{.engine = wgmma, .block = {128, 208}, .cluster = {2, 1}, .split_k = 3, .split_tiles = 2};
constexpr tg::Policy four_strips{.engine = wgmma, .block = {128, 128}, .threads = {32, 8}, .cluster_k = 2};
constexpr tg::Policy swapped{.engine = wgmma, .block = {24, 128}, .cluster = {1, 2}};
constexpr tg::Policy turns{.engine = wgmma, .cluster = {1, 2}, .ping_pong = true};
constexpr tg::Policy staggered{.engine = wgmma, .cluster = {2, 1}};
constexpr tg::Policy emulating{.engine = wgmma, .math = emulated};
constexpr tg::Policy splitting{.engine = wgmma, .math = emulated, .split_in_registers = {true}};
constexpr tg::Policy emulating_by_warps{.engine = mma, .math = emulated};

using Chain = std::vector<Link>;

Chain rotating(Element in) { return {rotate, col_bias(in), reduce_rows(Op::sum, f64)}; }
Chain gating(Element in) {
  return {store(rows(in)), gate, col_bias(in), reduce_cols(Op::arg_max), reduce_all(Op::sum, f64)};
}
Chain only_reducing() { return {probe, reduce_rows(Op::sum, f32), reduce_cols(Op::sum, f64), reduce_all(Op::arg_max)}; }

Chain reducing(Element in) {
  return {col_bias(in), reduce_rows(Op::arg_min), store(rows(in)), reduce_cols(Op::max, f64),
          relu,         reduce_all(Op::sum, f64)};
}

// So little arithmetic that wgmma takes whole strips at once.
Chain nearest(Element in) { return {col_bias(in), reduce_rows(Op::arg_min)}; }

// clang-format off
const Register all{
    path(uneven, product(rows(f32).upper(), Interleaved{cols(f32)}, cols(f32).lower(), rotating(f32))),
    path(square, product(rows(bf16), Interleaved{cols(bf16)}, rows(bf16), gating(bf16))),
    path(split, product(cols(f64), rows(f64), rows(f64).upper(), reducing(f64))),
    path(shared_k, product(rows(f32), rows(f32), discarded(), only_reducing())),
    path(odd, product(rows(f32).lower(), rows(f32).upper(), discarded().lower(), only_reducing())),
    path(shallow, product(rows(f16), cols(f16), rows(f32), reducing(f16))),
    path(narrow, product(cols(f32), Interleaved{rows(f32)}, rows(f32), gating(f32))),
    path(row, product(rows(f64), Interleaved{cols(f64)}, rows(f64), rotating(f64))),
    path(wide, product(rows(bf16), Interleaved{cols(bf16)}, rows(bf16), gating(bf16))),
    path(four_strips, product(cols(f16).upper(), rows(f16), rows(f32).lower(), reducing(f16))),
    path(swapped, product(rows(bf16), Interleaved{cols(bf16)}, cols(bf16), rotating(bf16))),
    path(turns, product(rows(f16), cols(f16), discarded(), nearest(f16))),
    path(staggered, product(cols(bf16), rows(bf16), discarded().lower(), nearest(bf16))),
    path(emulating_by_warps, product(rows(f32), Interleaved{cols(f32)}, rows(f32), gating(f32))),
    path(splitting, product(rows(f32).lower(), rows(f32), discarded().lower(), only_reducing())),
    path(emulating, product(rows(f64), Interleaved{cols(f64)}, rows(f64), gating(f64))),
};
// clang-format on

}  // namespace
}  // namespace paths
