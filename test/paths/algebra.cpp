// Complex and symmetric products, solves, and products in place.
#include "words.hpp"

namespace paths {
namespace {

constexpr tg::Policy tensor{.engine = mma, .block = {32, 32, 8}, .stages = 2};
constexpr tg::Policy split{.engine = mma, .block = {16, 16, 8}, .threads = {8, 4}, .split_k = 3};
constexpr tg::Policy scalar{.engine = simt, .block = {16, 32, 4}, .threads = {4, 8}};
constexpr tg::Policy modular{.engine = wgmma, .math = emulated};
constexpr tg::Policy modular_by_warps{.engine = mma, .math = emulated};
constexpr tg::Policy updates{.block = {32, 16, 8}, .threads = {4, 8}};

// clang-format off
const Register all{
    path(tensor, product(rows(c64).lower(), rows(c64), rows(c64).upper())),
    path(split, product(cols(c64), cols(c64), rows(c64), {probe})),
    path(scalar, product(rows(c32), cols(c32), cols(c32))),
    path(scalar, product(rows(c32).symmetric(), cols(c32), cols(c32))),
    path(split, product(cols(c64).symmetric(), cols(c64).symmetric(), rows(c64))),
    path(native, product(rows(bf16), cols(bf16).symmetric(), rows(bf16))),
    path(modular, product(rows(c32), rows(c32), rows(c32))),
    path(modular, product(cols(c64), cols(c64), cols(c64))),
    path(modular, product(rows(c64).lower(), cols(c64), rows(c64).upper())),
    path(modular_by_warps, product(rows(c32).symmetric(), rows(c32), rows(c32))),
    path(updates, operation(Operation::solve, rows(f32).lower(), rows(f32))),
    path(updates, operation(Operation::solve, rows(f32).upper(), rows(f32))),
    path(updates, operation(Operation::solve, cols(c64).lower(), cols(c64))),
    path(updates, operation(Operation::solve, cols(c64).upper(), cols(c64))),
    path(updates, operation(Operation::multiply_in_place, rows(f32).lower(), rows(f32))),
    path(updates, operation(Operation::multiply_in_place, rows(f32).upper(), rows(f32))),
    path(updates, operation(Operation::multiply_in_place, cols(c64).lower(), cols(c64))),
    path(updates, operation(Operation::multiply_in_place, cols(c64).upper(), cols(c64))),
};
// clang-format on

}  // namespace
}  // namespace paths
