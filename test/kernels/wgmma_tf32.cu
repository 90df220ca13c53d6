// The wgmma engine on TF32.
#include "support/runner.hpp"

namespace support {
namespace {

constexpr tg::Policy rounding{.engine = wgmma, .math = tf32, .block = {128, 128}, .cluster = {1, 2}};

const Register wgmma_tf32_paths{runner<rounding, float, "TNN lld+"_form>(), runner<rounding, float, "NTN ddl"_form>()};

}  // namespace
}  // namespace support
