// Automatic choice for narrow products, which the random ones take through its kernels.
#include "paths.hpp"

namespace support {
namespace {

// clang-format off
const RegisterNarrow automatic_paths{
    {"automatic FP8", run_narrow<native, Scaled<Plain<e4m3, by_rows>, 1, whole, float>,
                                 Scaled<Plain<e4m3, by_cols>, whole, 1, float>, Plain<bf16, by_rows>>},
    {"automatic e2m1", run_narrow<native, Plain<f16, by_rows>, Scaled<Plain<tg::e2m1, by_cols>, 16, 1, e4m3>, Plain<f16, by_cols>>},
};
// clang-format on

}  // namespace
}  // namespace support
