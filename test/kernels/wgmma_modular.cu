// The wgmma engine under the emulation of double.
#include "support/runner.hpp"

namespace support {
namespace {

constexpr tg::Policy bytes{.engine = wgmma, .math = emulated, .cluster = {2, 1}};
constexpr tg::Policy wide_bytes{.engine = wgmma, .math = emulated, .stages = 3, .cluster = {1, 2}};

const Register wgmma_modular_paths{runner<bytes, double, "NNN ddd+"_form>(),
                                   runner<wide_bytes, double, "TTN lud+"_form>(),
                                   runner<bytes, double, "NTT ull+"_form>()};

}  // namespace
}  // namespace support
