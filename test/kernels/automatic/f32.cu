// Automatic choice for float, in the other layouts. A column-major C shares its kernels with another layout.
#include "support/runner.hpp"

namespace support {
namespace {

const Register paths{
    runner<native, float, "NTN"_form>(), runner<native, float, "TNN"_form>(),     runner<native, float, "TTN"_form>(),
    runner<native, float, "NNT"_form>(), runner<native, float, "NTN ddl"_form>(), runner<emulated, float, "NTN"_form>(),
};

}  // namespace
}  // namespace support
