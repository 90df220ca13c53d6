// The engines that stage their sums for a fused sink.
#include "runner.hpp"

namespace support {
namespace {

// Its last warp is not whole, and its strips are six rows high.
constexpr tg::Policy uneven{.engine = simt, .block = {18, 40, 4}, .threads = {3, 20}, .stages = 2};
constexpr tg::Policy square{.engine = mma, .block = {32, 64, 16}, .threads = {8, 8}};
constexpr tg::Policy split{.engine = mma, .block = {32, 32, 8}, .threads = {8, 4}, .split_k = 19};

const RegisterFused paths{
    fused_runner<uneven, Recipe::rotating, float, "NTT udl"_form>(),
    fused_runner<square, Recipe::gating, bf16, "NTN"_form>(),
    fused_runner<split, Recipe::reductions, double, "TNN ddu"_form>(),
};

}  // namespace
}  // namespace support
