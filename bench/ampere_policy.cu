// The fastest mma policy known for large bfloat16 products on an H100.
#include "support/header_only.hpp"

namespace support {
namespace {

constexpr tg::Policy best{.engine = mma, .block = {128, 256, 64}, .stages = 3};
const Register paths{runner<best, bf16, "NNN"_form>()};

}  // namespace
}  // namespace support
