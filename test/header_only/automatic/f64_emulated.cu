// Automatic choice for emulated double.
#include "support/header_only.hpp"

namespace support {
namespace {

const Register f64_emulated_paths{runner<emulated, double, "NNN"_form>(), runner<emulated, double, "NNN lld"_form>()};

}  // namespace
}  // namespace support
