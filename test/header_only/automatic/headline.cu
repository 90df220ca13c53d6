// Automatic choice for the demonstration's products.
#include "support/header_only.hpp"

namespace support {
namespace {

const Register headline_paths{
    runner<native, float, "NNN"_form>(),       runner<native, float, "NNN lld"_form>(),
    runner<native, float, "NNN ldd"_form>(),   runner<emulated, float, "NNN"_form>(),
    runner<emulated, float, "NNN lld"_form>(),
};

}  // namespace
}  // namespace support
