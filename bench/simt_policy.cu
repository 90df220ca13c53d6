// The fastest simt policy known for large float products on an H100.
#include "support/header_only.hpp"

namespace support {
namespace {

constexpr tg::Policy best{.engine = simt, .block = {128, 128, 16}, .threads = {8, 16}, .stages = 2};
const Register paths{runner<best, float, "NNN"_form>()};

}  // namespace
}  // namespace support
