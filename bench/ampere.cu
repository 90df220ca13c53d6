// What a program that is built for sm_80 runs.
#include "ampere.hpp"

// The runtime library would compile for the GPU that is there.
#undef TILEGEMM_RUNTIME
#include "support/header_only.hpp"

namespace support {
namespace {

// The fastest mma policy known for large bfloat16 products on an H100.
constexpr tg::Policy halves{.engine = mma, .block = {128, 256, 64}, .stages = 3};

[[maybe_unused]] const std::vector<Runner>& registered = bench::ampere_runners() = {
    runner<halves, bf16, "NNN"_form>(),
    runner<native, float, "NNN"_form>(),
    runner<emulated, float, "NNN"_form>(),
    runner<emulated, float, "NNN lld"_form>(),
    runner<tg::Policy{.engine = mma, .math = emulated}, double, "NNN"_form>(),
};

}  // namespace
}  // namespace support
