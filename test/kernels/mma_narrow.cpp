// The mma engine on 16-bit and TF32 inputs.
#include "support/runner.hpp"

namespace support {
namespace {

constexpr tg::Policy square{.engine = mma, .block = {64, 64, 32}, .stages = 3};
constexpr tg::Policy packing{
    .engine = mma, .block = {32, 32, 32}, .split_k = 2, .split_tiles = 3, .pack = {true, true}};
constexpr tg::Policy split{.engine = mma, .block = {32, 24, 16}, .threads = {16, 4}, .stages = 2, .split_k = 3};
constexpr tg::Policy rounding{.engine = mma, .math = tf32, .block = {64, 32, 16}};

const Register paths{
    runner<square, f16, "NNN ddd+"_form>(),       runner<square, bf16, "TTN ldl+"_form>(),
    runner<split, f16, "NTN dud+"_form, float>(), runner<split, bf16, "TNN"_form>(),
    runner<rounding, float, "NNT udd+"_form>(),   runner<packing, bf16, "NNN lul+"_form>(),
};

}  // namespace
}  // namespace support
