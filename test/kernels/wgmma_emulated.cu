// The wgmma engine under emulation.
#include "support/runner.hpp"

namespace support {
namespace {

constexpr tg::Policy halves{.engine = wgmma, .math = emulated, .cluster = {2, 1}};
constexpr tg::Policy lone_halves{.engine = wgmma, .math = emulated, .block = {64, 128}};

const Register wgmma_emulated_paths{runner<halves, float, "TNN lud+"_form>(), runner<halves, float, "TNN ull+"_form>(),
                                    runner<lone_halves, float, "NTT ddd+"_form>(),
                                    runner<halves, float, "NNN ddd+"_form>(), runner<halves, float, "NTN ddd+"_form>()};

}  // namespace
}  // namespace support
