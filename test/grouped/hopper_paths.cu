// Grouped products on wgmma.
#include "paths.hpp"

namespace support {
namespace {

constexpr tg::Policy across{.engine = wgmma, .cluster = {1, 2}};
constexpr tg::Policy down{.engine = wgmma, .block = {128, 128}, .cluster = {2, 1}};
constexpr tg::Policy deep{.engine = wgmma, .block = {64, 128, 128}, .stages = 3, .cluster = {2, 1}, .cluster_k = 2};
constexpr tg::Policy swapped{.engine = wgmma, .block = {16, 128}, .cluster_k = 2};
constexpr tg::Policy by_turns{.engine = wgmma, .ping_pong = true};

// clang-format off
const RegisterNarrow hopper_paths{
    {"wgmma: rows", run_grouped<across, Rows<bf16>, Plain<bf16, by_cols>, Rows<bf16>>},
    {"wgmma: columns", run_grouped<down, Plain<f16, by_cols>, Cols<f16>, Cols<float>>},
    {"wgmma: along k", run_grouped<across, Cols<bf16, by_cols>, Rows<bf16>, Plain<bf16, by_rows>>},
    {"wgmma: outputs along k", run_grouped<deep, Cols<f16>, Grouped<Gathered<Plain<f16, by_rows>>>, Plain<float, by_rows>, Outputs>},
    {"wgmma: outputs of few rows", run_grouped<swapped, Rows<f16>, Plain<f16, by_rows>, Rows<f16>, Outputs>},
    {"wgmma: gathered, gated and scattered", run_grouped<by_turns, Grouped<Gathered<Plain<bf16, by_rows>>>, Pairs<Plain<bf16, by_cols>>,
                                                         Grouped<Scattered<Plain<bf16, by_rows>>>, Combine>},
    {"wgmma: FP8 in blocks", run_grouped<across, Scaled<Rows<e4m3>, 1, 128, float, by_cols>, Scaled<Plain<e4m3, by_cols>, 128, 128, float>, Rows<bf16>>},
    {"wgmma: s4", run_grouped<tg::Policy{.engine = wgmma, .block = {32, 128, 128}}, Rows<bf16>, Scaled<Plain<tg::s4, by_cols>, 64, 1, bf16>, Rows<bf16>>},
};
// clang-format on

}  // namespace
}  // namespace support
