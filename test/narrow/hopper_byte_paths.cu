// 8-bit products on wgmma.
#include "paths.hpp"

namespace support {
namespace {

constexpr tg::Policy wide{.engine = wgmma, .cluster = {2, 1}};
constexpr tg::Policy square{.engine = wgmma, .block = {128, 128}, .split_k = 2};
constexpr tg::Policy fast{.engine = wgmma, .math = fp8_fast_sum, .block = {64, 64}, .cluster_k = 3};
constexpr tg::Policy split{.engine = wgmma, .cluster = {1, 2}, .split_k = 2, .split_tiles = 1};

// clang-format off
const RegisterNarrow hopper_byte_paths{
    {"wgmma: FP8 in blocks", run_narrow<wide, Scaled<Plain<e4m3, by_rows>, 1, 128, float>,
                                        Scaled<Plain<e4m3, by_cols>, 128, 128, float, by_cols>, Plain<bf16, by_rows>>},
    {"wgmma: masked FP8 in lines", run_narrow<square, Scaled<Plain<e5m2, by_rows, lower>, 1, 128, e8m0, by_cols>,
                                              Scaled<Plain<e4m3, by_rows, upper>, 128, 1, f16>, Plain<float, by_cols, upper>, Shift>},
    {"wgmma: fast FP8", run_narrow<fast, Scaled<Plain<e4m3, by_cols>, whole, whole, float>,
                                   Scaled<Plain<e5m2, by_cols>, whole, 1, bf16>, Plain<f16, by_rows>>},
    {"wgmma: exact INT8", run_narrow<split, Plain<int8_t, by_rows>, Plain<int8_t, by_cols>, Plain<int32_t, by_rows>>},
    {"wgmma: gated INT8 to FP8", run_narrow<wide, Scaled<Plain<int8_t, by_rows>, 1, whole, float>,
                                            Pairs<Scaled<Plain<int8_t, by_cols>, whole, 1, float>>,
                                            Scaled<Plain<e4m3, by_rows>, 1, 128, float, by_cols, automatic>, Combine>},
};
// clang-format on

}  // namespace
}  // namespace support
