// Narrow products on the engines that every GPU has, and quantising.
#include "paths.hpp"

namespace support {
namespace {

constexpr tg::Policy bytes{.engine = mma, .block = {32, 32}, .stages = 2};
constexpr tg::Policy split{.engine = mma, .block = {32, 16}, .split_k = 2};
constexpr tg::Policy decoding{.engine = mma, .block = {16, 32, 64}, .stages = 2, .split_k = 2};
constexpr tg::Policy few_rows{.engine = gemv};
constexpr tg::Policy few_columns{.engine = gemv, .block = {16, 8}, .split_k = 2};
constexpr tg::Policy two_warps{.engine = gemv, .threads = {1, 64}};
constexpr tg::Policy on_fmas{.block = {32, 32, 16}, .threads = {8, 4}};

// clang-format off
const RegisterNarrow paths{
    {"masked FP8 in blocks", run_narrow<split, Scaled<Plain<e4m3, by_rows, lower>, 1, 128, float, by_cols>,
                                        Scaled<Plain<e5m2, by_rows>, 128, 128, e8m0>, Plain<bf16, by_cols>, Shift>},
    {"exact INT8", run_narrow<split, Plain<int8_t, by_cols>, Plain<int8_t, by_cols, upper>, Plain<int32_t, by_rows, lower>>},
    {"gated INT8 to FP8", run_narrow<bytes, Scaled<Plain<int8_t, by_rows>, 1, whole, f16>,
                                     Pairs<Scaled<Plain<int8_t, by_cols>, whole, 1, float>>,
                                     Scaled<Plain<e4m3, by_rows>, 1, 128, float, by_rows, automatic>, Combine>},
    {"masked u4 with zero points", run_narrow<decoding, Plain<bf16, by_rows>,
                                              Scaled<Plain<tg::u4, by_cols, lower>, 32, 1, f16, by_rows, with_zeros>,
                                              Scaled<Plain<int8_t, by_cols>, 3, 5, float>>},
    {"e2m1 on the left", run_narrow<on_fmas, Scaled<Plain<tg::e2m1, by_cols>, 2, 16, e4m3>, Plain<f16, by_rows>, Plain<float, by_rows>>},
    {"gated u4 in few rows", run_narrow<few_rows, Plain<bf16, by_rows>, Pairs<Scaled<Plain<tg::u4, by_cols>, 16, 1, float, by_rows, with_zeros>>,
                                        Plain<bf16, by_rows>, Combine>},
    {"u4 in long blocks", run_narrow<two_warps, Plain<f16, by_rows>, Scaled<Plain<tg::u4, by_cols>, 128, 1, f16, by_cols, with_zeros>, Plain<float, by_rows>>},
    {"INT8 in few columns", run_narrow<few_columns, Plain<f16, by_cols>, Scaled<Plain<int8_t, by_rows>, whole, 1, f16>, Plain<f16, by_cols>, Shift>},
    {"quantise rows", run_quantize<Plain<bf16, by_rows>, Scaled<Plain<e4m3, by_rows>, 1, 128, float, by_cols, automatic>>},
    {"quantise short columns", run_quantize<Plain<float, by_rows>, Scaled<Plain<tg::e2m1, by_cols>, 32, 1, e8m0, by_rows, automatic>>},
    {"quantise squares", run_quantize<Plain<f16, by_cols>, Scaled<Plain<e5m2, by_rows>, 128, 128, bf16, by_rows, automatic>>},
    {"quantise odd blocks", run_quantize<Plain<float, by_rows>, Scaled<Plain<tg::s4, by_rows>, 3, 6, e4m3, by_rows, automatic>>},
    {"quantise long columns", run_quantize<Plain<bf16, by_rows>, Scaled<Plain<int8_t, by_rows>, whole, 1, float, by_rows, automatic>>},
    {"quantise as told", run_quantize<Plain<f16, by_cols>, Scaled<Plain<tg::u4, by_cols>, 16, 1, f16, by_cols, with_zeros>>},
};
// clang-format on

}  // namespace
}  // namespace support
