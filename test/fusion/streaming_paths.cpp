// The kernels that leave their sums in scratch memory for a fused epilogue.
#include "runner.hpp"

namespace support {
namespace {

constexpr tg::Policy odd{.engine = simt, .block = {21, 15, 6}, .threads = {7, 5}, .split_k = 2};
constexpr tg::Policy shallow{.engine = small_k, .block = {32, 0, 16}, .threads = {4, 8}};
constexpr tg::Policy narrow{.engine = panel, .block = {40, 23, 8}};
constexpr tg::Policy row{.engine = gemv, .block = {1, 64, 16}};

const RegisterFused paths{
    fused_runner<odd, Recipe::discarding, float, "NNN lul"_form>(),
    fused_runner<shallow, Recipe::reductions, f16, "NTN"_form, float>(),
    fused_runner<narrow, Recipe::gating, float, "TNN"_form>(),
    fused_runner<row, Recipe::rotating, double, "NTN"_form>(),
};

}  // namespace
}  // namespace support
