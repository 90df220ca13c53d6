// Automatic choice for double with a column-major A.
#include "support/header_only.hpp"

namespace support {
namespace {

const Register f64_columns_paths{runner<native, double, "TNN"_form>(), runner<native, double, "TTN"_form>()};

}  // namespace
}  // namespace support
