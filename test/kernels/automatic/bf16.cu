// Automatic choice for dense bfloat16 products.
#include "support/runner.hpp"

namespace support {
namespace {

const Register paths{
    runner<native, bf16, "NNN"_form>(), runner<native, bf16, "NTN"_form>(), runner<native, bf16, "TNN"_form>(),
    runner<native, bf16, "TTN"_form>(), runner<native, bf16, "NTT"_form>(),
};

}  // namespace
}  // namespace support
