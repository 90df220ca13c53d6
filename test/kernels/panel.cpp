// The panel kernels.
#include "support/runner.hpp"

namespace support {
namespace {

constexpr tg::Policy narrow{.engine = panel, .block = {600, 7, 13}};
constexpr tg::Policy tiny{.engine = panel, .block = {1000, 5, 7}};
constexpr tg::Policy low{.engine = panel, .block = {3, 256, 32}};

const Register paths{
    runner<narrow, float, "NNN ddd+"_form>(),
    runner<low, double, "TTN dddr"_form>(),
    runner<tiny, f16, "NNT"_form, float>(),
};

}  // namespace
}  // namespace support
