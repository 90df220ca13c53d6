// The instructions that differ between architectures. This is built for each.
#include "paths.hpp"

namespace support {
namespace {

constexpr tg::Policy small{.engine = mma, .block = {32, 32}, .stages = 2};

// clang-format off
const RegisterNarrow older_paths{
    {"FP8", run_narrow<small, Scaled<Plain<e4m3, by_rows>, 1, 128, float>, Plain<e5m2, by_cols>, Plain<float, by_rows>>},
    {"INT8", run_narrow<small, Plain<int8_t, by_rows>, Plain<int8_t, by_cols>, Plain<int32_t, by_rows>>},
    {"u4", run_narrow<tg::Policy{.engine = gemv}, Plain<f16, by_rows>, Scaled<Plain<tg::u4, by_cols>, 64, 1, f16, by_rows, with_zeros>, Plain<f16, by_rows>>},
    {"quantise", run_quantize<Plain<bf16, by_rows>, Scaled<Plain<e4m3, by_rows>, 1, 128, e8m0, by_rows, automatic>>},
};
// clang-format on

}  // namespace
}  // namespace support
