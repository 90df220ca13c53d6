// Automatic choice for float with a row-major A and a column-major B.
#include "support/header_only.hpp"

namespace support {
namespace {

const Register f32_rows_paths{runner<native, float, "NTN"_form>(), runner<native, float, "NTN ddl"_form>(),
                              runner<emulated, float, "NTN"_form>()};

}  // namespace
}  // namespace support
