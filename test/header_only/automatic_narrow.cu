// Automatic choice for narrow products, which the random ones take through its kernels.
#include "calls.hpp"

namespace support {
namespace {

const Register automatic_narrow_paths{fp8_in_blocks<native>(), four_bits_to_fp8<native>()};

}  // namespace
}  // namespace support
