// Automatic choice for half with a column-major A.
#include "support/header_only.hpp"

namespace support {
namespace {

const Register f16_columns_paths{runner<native, f16, "TNN"_form>(), runner<native, f16, "TTN"_form>()};

}  // namespace
}  // namespace support
