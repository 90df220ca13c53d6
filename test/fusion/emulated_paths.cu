// Fused epilogues under both emulations.
#include "runner.hpp"

namespace support {
namespace {

constexpr tg::Policy emulating{.engine = wgmma, .math = emulated};

const RegisterFused emulated_paths{
    fused_runner<emulating, Recipe::discarding, float, "NNN ldl"_form>(),
    fused_runner<emulating, Recipe::gating, double, "NTN"_form>(),
};

}  // namespace
}  // namespace support
