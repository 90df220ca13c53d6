// The emulations of float and double.
#include "words.hpp"

namespace paths {
namespace {

constexpr tg::Policy halves{.engine = wgmma, .math = emulated, .cluster = {2, 1}};
constexpr tg::Policy lone_halves{.engine = wgmma, .math = emulated, .block = {64, 128}};
constexpr tg::Policy splitting_a{.engine = wgmma, .math = emulated, .cluster = {1, 2}, .split_in_registers = {true}};
constexpr tg::Policy lone_splitting_a{
    .engine = wgmma, .math = emulated, .block = {64, 128}, .split_in_registers = {true}};
constexpr tg::Policy splitting_b{
    .engine = wgmma, .math = emulated, .cluster = {2, 1}, .split_in_registers = {false, true}};
constexpr tg::Policy bytes{.engine = wgmma, .math = emulated, .cluster = {2, 1}};
constexpr tg::Policy wide_bytes{.engine = wgmma, .math = emulated, .stages = 3, .cluster = {1, 2}};
constexpr tg::Policy by_warps{.engine = mma, .math = emulated};
constexpr tg::Policy deep_by_warps{.engine = mma, .math = emulated, .block = {128, 128, 128}, .stages = 2};
constexpr tg::Policy low_by_warps{.engine = mma, .math = emulated, .block = {64, 128, 64}, .stages = 2};

// clang-format off
const Register all{
    path(halves, f32, "TNN ull+"_form),
    path(lone_halves, f32, "NTT ddd+"_form),
    path(halves, f32, "NNN ddd+"_form),
    path(splitting_a, f32, "NNN ddd+"_form),
    path(splitting_a, f32, "TTN lud+"_form),
    path(lone_splitting_a, f32, "NNN ulu+"_form),
    path(splitting_b, f32, "NNN ddd+"_form),
    path(by_warps, f32, "NNN ddd+"_form),
    path(low_by_warps, f32, "TTN lud+"_form),
    path(bytes, f64, "NNN ddd+"_form),
    path(wide_bytes, f64, "TTN lud+"_form),
    path(by_warps, f64, "NTT ull+"_form),
    path(deep_by_warps, f64, "NNN ddd+"_form),
};
// clang-format on

}  // namespace
}  // namespace paths
