// The simt engine: teaching policies, every vector width and stage count, and every type.
#include "words.hpp"

namespace paths {
namespace {

constexpr tg::Policy one_each{.engine = simt, .block = {32, 32, 32}, .threads = {32, 32}, .vector = 1, .stages = 1};
constexpr tg::Policy shallow{.engine = simt, .block = {16, 16, 4}, .threads = {8, 16}, .vector = 2, .stages = 2};
constexpr tg::Policy tall{.engine = simt, .block = {32, 16, 4}, .threads = {32, 8}, .vector = 4, .stages = 4};
constexpr tg::Policy uneven{.engine = simt, .block = {21, 15, 6}, .threads = {7, 5}, .stages = 3, .split_k = 3};
constexpr tg::Policy wide{.engine = simt, .block = {64, 128, 16}, .threads = {16, 16}, .vector = 4, .stages = 2};
constexpr tg::Policy transposing{.engine = simt, .block = {32, 64, 8}, .threads = {4, 8}, .stages = 3};
constexpr tg::Policy lean{.engine = simt, .lean = true};

// clang-format off
const Register all{
    path(one_each, f32, "NNN"_form),
    path(shallow, f64, "TNT ldu+"_form),
    path(tall, f32, "NTN dul+"_form),
    path(uneven, f32, "TTN udl+"_form),
    path(wide, f32, "TNN ddd+"_form),
    path(transposing, f32, "NTN uld+"_form),
    path(tall, bf16, "NNT ddd+"_form, f32),
    path(lean, f32, "NNN ddd+"_form),
    path(lean, bf16, "TTT dddr"_form),
    path(lean, c64, "NTN"_form),
};
// clang-format on

}  // namespace
}  // namespace paths
