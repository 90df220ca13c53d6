// Grouped products on the engines that every GPU has.
#include "paths.hpp"

namespace support {
namespace {

constexpr tg::Policy on_fmas{.block = {24, 32, 8}, .threads = {8, 4}};
constexpr tg::Policy small{.engine = mma, .block = {32, 32}, .stages = 2};
constexpr tg::Policy vectors{.engine = gemv, .block = {1, 32}};

template <class T, tg::Layout L>
using Each = Plain<T, L>;

// clang-format off
const RegisterNarrow paths{
    {"rows, by columns", run_grouped<on_fmas, Rows<float, by_cols>, Each<float, by_rows>, Rows<float, by_cols>>},
    {"along k", run_grouped<small, Cols<f16, by_cols>, Rows<f16>, Each<float, by_rows>>},
    {"gathered along k", run_grouped<small, Cols<double>, Grouped<Gathered<Plain<double, by_rows>, int64_t>>, Each<double, by_cols>>},
    {"gathered, gated and scattered", run_grouped<small, Grouped<Gathered<Plain<bf16, by_rows>>>, Pairs<Each<bf16, by_cols>>,
                                                  Grouped<Scattered<Plain<bf16, by_rows>>>, Combine>},
    {"outputs of rows", run_grouped<small, Rows<f16>, Each<f16, by_rows>, Rows<float>, Outputs>},
    {"outputs of columns, on gemv", run_grouped<vectors, Each<float, by_rows>, Cols<float>, Turned<Grouped<Scattered<Plain<float, by_cols>, int64_t>>>, Outputs>},
    {"panel", run_grouped<tg::Policy{.engine = panel}, Cols<float, by_cols>, Rows<float>, Each<float, by_rows>, Tagged, 32>},
    {"small k", run_grouped<tg::Policy{.engine = small_k}, Rows<f16>, Each<f16, by_cols>, Rows<f16>, Tagged, 32>},
    {"gathered batches", run_grouped<on_fmas, Gathered<Plain<float, by_cols>>, Turned<Gathered<Plain<float, by_rows>>>, Plain<float, by_rows>>},
    {"FP8 with gathered scales", run_grouped<small, ScaledBy<Grouped<Gathered<Plain<e4m3, by_rows>>>, Gathered<Plain<float, by_rows>>>,
                                             Scaled<Each<e4m3, by_cols>, 128, 128, float>,
                                             Scaled<Rows<e4m3>, 1, 128, float, by_rows, automatic>, Shift>},
    {"INT8 along k", run_grouped<small, Scaled<Cols<int8_t>, whole, whole, float>, Scaled<Rows<int8_t>, whole, 1, f16>, Each<float, by_rows>>},
    {"u4 in few rows", run_grouped<tg::Policy{.engine = gemv}, Rows<f16>, Scaled<Each<tg::u4, by_cols>, 128, 1, f16, by_rows, with_zeros>, Rows<f16>>},
};
// clang-format on

}  // namespace
}  // namespace support
