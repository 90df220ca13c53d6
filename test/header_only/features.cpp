// Each kind of view and of link as users write it. These run in the simulator and on the GPU.
#include "calls.hpp"

namespace support {
namespace {

constexpr tg::Policy small_tile{.engine = mma, .block = {32, 32}, .stages = 2};
constexpr tg::Policy on_fmas{.block = {21, 15, 6}, .threads = {7, 5}, .split_k = 2};

const Register feature_paths{
    checksums<on_fmas, float>(),
    checksums<small_tile, bf16>(),
    checksums<tg::Policy{.engine = wgmma, .block = {128, 64}}, f16>(),
    four_bits_to_fp8<tg::Policy{.engine = gemv}>(),
    exact_integers<small_tile>(),
    routed_rows<small_tile>(),
    groups_along_k<small_tile>(),
    symmetric_floats<on_fmas>(),
};

}  // namespace
}  // namespace support
