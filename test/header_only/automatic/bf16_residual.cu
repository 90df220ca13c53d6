// Automatic choice for bfloat16 with a residual, and with float output.
#include "support/header_only.hpp"

namespace support {
namespace {

const Register bf16_residual_paths{runner<native, bf16, "NTN dddr"_form>(), runner<native, bf16, "NNN"_form, float>()};

}  // namespace
}  // namespace support
