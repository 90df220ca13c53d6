// The small-k kernel.
#include "support/runner.hpp"

namespace support {
namespace {

constexpr tg::Policy shallow{.engine = small_k, .block = {48, 0, 32}};
// Small enough for the simulator to reach rows that are shifted to cache lines.
constexpr tg::Policy narrow{.engine = small_k, .block = {16, 0, 16}, .threads = {4, 8}};
constexpr tg::Policy deep{.engine = small_k, .block = {32, 0, 64}, .threads = {4, 16}};

const Register paths{
    runner<shallow, float, "NNN ddd+"_form>(),
    runner<shallow, double, "TTN"_form>(),
    runner<narrow, float, "NTN ddd+"_form>(),
    runner<deep, bf16, "NTT ddd+"_form>(),
};

}  // namespace
}  // namespace support
