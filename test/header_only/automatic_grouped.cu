// Automatic choice for grouped products, which the random ones take through its kernels.
#include "calls.hpp"

namespace support {
namespace {

const Register automatic_grouped_paths{routed_rows<native>(), groups_along_k<emulated>()};

}  // namespace
}  // namespace support
