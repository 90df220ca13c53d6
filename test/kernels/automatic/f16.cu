// Automatic choice for half.
#include "support/runner.hpp"

namespace support {
namespace {

const Register paths{
    runner<native, f16, "NNN"_form>(),
    runner<native, f16, "NTN"_form>(),
    runner<native, f16, "TNN"_form>(),
    runner<native, f16, "TTN"_form>(),
};

}  // namespace
}  // namespace support
