// Automatic choice for bfloat16 with an epilogue.
#include "support/header_only.hpp"

namespace support {
namespace {

const Register bf16_fused_paths{runner<native, bf16, "NTN dddg"_form>()};

}  // namespace
}  // namespace support
