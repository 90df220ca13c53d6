// Automatic choice for half with a row-major A.
#include "support/header_only.hpp"

namespace support {
namespace {

const Register f16_rows_paths{runner<native, f16, "NNN"_form>(), runner<native, f16, "NTN"_form>()};

}  // namespace
}  // namespace support
