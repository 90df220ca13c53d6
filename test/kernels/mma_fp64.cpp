// The mma engine on the FP64 tensor cores.
#include "support/runner.hpp"

namespace support {
namespace {

constexpr tg::Policy square{.engine = mma, .block = {64, 64, 16}, .stages = 3};
constexpr tg::Policy split{.engine = mma, .block = {32, 64, 8}, .vector = 1, .stages = 2, .split_k = 4};
constexpr tg::Policy one_warp{.engine = mma, .block = {16, 16, 16}, .threads = {8, 4}, .stages = 1};

const Register paths{
    runner<square, float, "NNN lld+"_form>(),   runner<square, float, "NNN uuu+"_form>(),
    runner<square, float, "NNN lul+"_form>(),   runner<square, float, "NNN ddu+"_form>(),
    runner<square, double, "TTN dld+"_form>(),  runner<split, double, "NTT ddd+"_form>(),
    runner<one_warp, float, "TTN ull+"_form>(),
};

}  // namespace
}  // namespace support
