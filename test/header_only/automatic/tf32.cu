// Automatic choice for Math::tf32.
#include "support/header_only.hpp"

namespace support {
namespace {

const Register tf32_paths{runner<tf32, float, "NNN"_form>(), runner<tf32, float, "NTN"_form>()};

}  // namespace
}  // namespace support
