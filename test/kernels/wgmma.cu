// The wgmma engine: its usual tiles, and every cluster.
#include "support/runner.hpp"

namespace support {
namespace {

constexpr tg::Policy wide{.engine = wgmma, .cluster = {2, 1}};
constexpr tg::Policy tall{.engine = wgmma, .block = {256, 128}, .stages = 2, .cluster = {2, 2}};
constexpr tg::Policy small{.engine = wgmma, .block = {64, 64}, .stages = 3, .cluster = {1, 4}, .split_k = 3};
constexpr tg::Policy odd{.engine = wgmma, .block = {128, 192}, .cluster = {1, 2}};
constexpr tg::Policy split{.engine = wgmma, .block = {128, 128}, .cluster = {4, 1}, .split_k = 2};

const Register wgmma_paths{
    runner<wide, bf16, "NNN ddd+"_form>(),       runner<wide, f16, "TTN ull+"_form>(),
    runner<tall, f16, "TNN lud+"_form, float>(), runner<small, bf16, "NTT dlu+"_form>(),
    runner<odd, bf16, "TNN ddd+"_form, float>(), runner<split, f16, "NNN uuu+"_form>(),
};

}  // namespace
}  // namespace support
