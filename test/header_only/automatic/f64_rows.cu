// Automatic choice for double with a row-major A.
#include "support/header_only.hpp"

namespace support {
namespace {

const Register f64_rows_paths{runner<native, double, "NNN"_form>(), runner<native, double, "NTN"_form>(),
                              runner<native, double, "NNN lld"_form>()};

}  // namespace
}  // namespace support
