// The mma engine on the FP64 tensor cores, and on 16-bit and TF32 inputs.
#include "words.hpp"

namespace paths {
namespace {

constexpr tg::Policy doubles{.engine = mma, .block = {64, 64, 16}, .stages = 3};
constexpr tg::Policy split_doubles{.engine = mma, .block = {32, 64, 8}, .vector = 1, .stages = 2, .split_k = 4};
constexpr tg::Policy one_warp{.engine = mma, .block = {16, 16, 16}, .threads = {8, 4}, .stages = 1};
constexpr tg::Policy square{.engine = mma, .block = {64, 64, 32}, .stages = 3};
constexpr tg::Policy packing{
    .engine = mma, .block = {32, 32, 32}, .split_k = 2, .split_tiles = 3, .pack = {true, true}};
constexpr tg::Policy split{.engine = mma, .block = {32, 24, 16}, .threads = {16, 4}, .stages = 2, .split_k = 3};
constexpr tg::Policy rounding{.engine = mma, .math = tf32, .block = {64, 32, 16}};

// clang-format off
const Register all{
    path(doubles, f32, "NNN lld+"_form),
    path(doubles, f32, "NNN uuu+"_form),
    path(doubles, f32, "NNN lul+"_form),
    path(doubles, f32, "NNN ddu+"_form),
    path(doubles, f64, "TTN dld+"_form),
    path(split_doubles, f64, "NTT ddd+"_form),
    path(one_warp, f32, "TTN ull+"_form),
    path(square, f16, "NNN ddd+"_form),
    path(square, bf16, "TTN ldl+"_form),
    path(split, f16, "NTN dud+"_form, f32),
    path(split, bf16, "TNN"_form),
    path(rounding, f32, "NNT udd+"_form),
    path(packing, bf16, "NNN lul+"_form),
};
// clang-format on

}  // namespace
}  // namespace paths
