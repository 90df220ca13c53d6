// Plain products as users write them, on each engine. They run in the simulator and on the GPU.
#include "support/header_only.hpp"

namespace support {
namespace {

const Register engine_paths{
    runner<tg::Policy{.engine = simt, .block = {16, 16, 4}, .threads = {8, 16}}, double, "TNT ldu+"_form>(),
    runner<tg::Policy{.engine = mma, .block = {32, 32, 32}, .split_k = 2}, f16, "NTN dddg"_form>(),
    runner<tg::Policy{.engine = wgmma, .block = {64, 128}, .cluster = {2, 1}}, bf16, "NNN dddr"_form>(),
    runner<tg::Policy{.engine = small_k}, float, "NNN"_form>(),
};

}  // namespace
}  // namespace support
