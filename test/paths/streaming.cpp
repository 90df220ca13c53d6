// The small_k, panel and gemv kernels.
#include "words.hpp"

namespace paths {
namespace {

constexpr tg::Policy shallow{.engine = small_k, .block = {48, 0, 32}};
// Small enough for the simulator to reach rows that are shifted to cache lines.
constexpr tg::Policy narrow{.engine = small_k, .block = {16, 0, 16}, .threads = {4, 8}};
constexpr tg::Policy deep{.engine = small_k, .block = {32, 0, 64}, .threads = {4, 16}};
constexpr tg::Policy narrow_panel{.engine = panel, .block = {600, 7, 13}};
constexpr tg::Policy tiny{.engine = panel, .block = {1000, 5, 7}};
constexpr tg::Policy low{.engine = panel, .block = {3, 256, 32}};
constexpr tg::Policy column{.engine = gemv, .block = {8, 1, 64}};
constexpr tg::Policy row{.engine = gemv, .block = {1, 64, 16}, .split_k = 3};
constexpr tg::Policy dot{.engine = gemv, .block = {1, 1, 512}, .split_k = 2};
constexpr tg::Policy lean_column{.engine = gemv, .block = {4, 1}, .lean = true};
constexpr tg::Policy lean_row{.engine = gemv, .block = {1, 128}, .lean = true};
constexpr tg::Policy lean_outer{.engine = panel, .lean = true};

// clang-format off
const Register all{
    path(shallow, f32, "NNN ddd+"_form),
    path(shallow, f64, "TTN"_form),
    path(narrow, f32, "NTN ddd+"_form),
    path(deep, bf16, "NTT ddd+"_form),
    path(narrow_panel, f32, "NNN ddd+"_form),
    path(low, f64, "TTN dddr"_form),
    path(tiny, f16, "NNT"_form, f32),
    path(column, f64, "TNN"_form),
    path(row, bf16, "NNN ddd+"_form),
    path(dot, bf16, "NNN ddd+"_form),
    path(tiny, c32, "TNN"_form),
    path(row, c64, "NNN ddd+"_form),
    path(lean_outer, c32, "TNN ddd+"_form),
    path(lean_column, c32, "TNN"_form),
    path(lean_row, f16, "NNN ddd+"_form),
};
// clang-format on

}  // namespace
}  // namespace paths
