// The emulations of float and double.
#include "words.hpp"

namespace paths {
namespace {

constexpr tg::Policy halves{.engine = wgmma, .math = emulated, .cluster = {2, 1}};
constexpr tg::Policy lone_halves{.engine = wgmma, .math = emulated, .block = {64, 128}};
constexpr tg::Policy bytes{.engine = wgmma, .math = emulated, .cluster = {2, 1}};
constexpr tg::Policy wide_bytes{.engine = wgmma, .math = emulated, .stages = 3, .cluster = {1, 2}};

// clang-format off
const Register all{
    path(halves, f32, "TNN lud+"_form),
    path(halves, f32, "TNN ull+"_form),
    path(lone_halves, f32, "NTT ddd+"_form),
    path(halves, f32, "NNN ddd+"_form),
    path(halves, f32, "NTN ddd+"_form),
    path(bytes, f64, "NNN ddd+"_form),
    path(wide_bytes, f64, "TTN lud+"_form),
    path(bytes, f64, "NTT ull+"_form),
};
// clang-format on

}  // namespace
}  // namespace paths
