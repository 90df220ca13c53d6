// Automatic choice for bfloat16 with a column-major A.
#include "support/header_only.hpp"

namespace support {
namespace {

const Register bf16_columns_paths{runner<native, bf16, "TNN"_form>(), runner<native, bf16, "TTN"_form>()};

}  // namespace
}  // namespace support
