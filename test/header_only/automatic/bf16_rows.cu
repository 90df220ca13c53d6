// Automatic choice for bfloat16 with a row-major A. A column-major C shares its kernels with another layout.
#include "support/header_only.hpp"

namespace support {
namespace {

const Register bf16_rows_paths{runner<native, bf16, "NNN"_form>(), runner<native, bf16, "NTN"_form>(),
                               runner<native, bf16, "NTT"_form>()};

}  // namespace
}  // namespace support
