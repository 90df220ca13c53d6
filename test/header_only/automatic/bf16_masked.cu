// Automatic choice for masked bfloat16 products.
#include "support/header_only.hpp"

namespace support {
namespace {

const Register bf16_masked_paths{runner<native, bf16, "NNN lld"_form>(), runner<native, bf16, "NTN ddl"_form>()};

}  // namespace
}  // namespace support
