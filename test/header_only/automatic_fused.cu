// Automatic choice for a fused call, which the random ones take through its kernels.
#include "calls.hpp"

namespace support {
namespace {

const Register automatic_fused_paths{checksums<native, bf16>()};

}  // namespace
}  // namespace support
