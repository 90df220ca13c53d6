// Narrow weights on wgmma.
#include "paths.hpp"

namespace support {
namespace {

constexpr tg::Policy few{.engine = wgmma, .block = {16, 128, 256}, .stages = 3, .cluster_k = 2};
constexpr tg::Policy many{.engine = wgmma, .block = {128, 256, 128}, .cluster = {1, 2}};
constexpr tg::Policy some{.engine = wgmma, .block = {32, 64, 128}, .cluster = {2, 1}, .split_k = 2};
constexpr tg::Policy on_the_left{.engine = wgmma, .block = {128, 64, 128}};
constexpr tg::Policy eight{.engine = wgmma, .block = {8, 128, 128}};

// clang-format off
const RegisterNarrow hopper_weight_paths{
    {"wgmma: u4 with zero points", run_narrow<few, Plain<bf16, by_rows>,
                                              Scaled<Plain<tg::u4, by_cols>, 128, 1, bf16, by_cols, with_zeros>, Plain<bf16, by_rows>>},
    {"wgmma: s4 by rows", run_narrow<many, Plain<f16, by_cols>, Scaled<Plain<tg::s4, by_rows>, 64, 1, float>, Plain<float, by_rows>, Shift>},
    {"wgmma: gated e2m1", run_narrow<some, Plain<bf16, by_rows>, Pairs<Scaled<Plain<tg::e2m1, by_cols>, 32, 1, e8m0>>,
                                     Scaled<Plain<e4m3, by_rows>, whole, whole, float>, Combine>},
    {"wgmma: INT8 on the left", run_narrow<on_the_left, Scaled<Plain<int8_t, by_rows>, 1, whole, float, by_rows, with_zeros>,
                                           Plain<bf16, by_cols>, Plain<float, by_rows>>},
    {"wgmma: FP8 weights", run_narrow<eight, Plain<f16, by_rows>, Scaled<Plain<e4m3, by_cols>, 16, 3, e4m3>, Plain<f16, by_rows>>},
};
// clang-format on

}  // namespace
}  // namespace support
