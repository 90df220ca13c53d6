// Fused epilogues under both emulations.
#include "runner.hpp"

namespace support {
namespace {

constexpr tg::Policy policy{.engine = wgmma, .math = emulated};

const RegisterFused paths{
    fused_runner<policy, Recipe::discarding, float, "NNN ldl"_form>(),
    fused_runner<policy, Recipe::gating, double, "NTN"_form>(),
};

}  // namespace
}  // namespace support
