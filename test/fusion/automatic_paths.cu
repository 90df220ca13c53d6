// Automatic choice for a fused call, which the random products take through all its kernels.
#include "runner.hpp"

namespace support {
namespace {

const RegisterFused automatic_paths{fused_runner<native, Recipe::gating, bf16, "NTN"_form>()};

}  // namespace
}  // namespace support
