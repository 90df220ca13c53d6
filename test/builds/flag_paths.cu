// The same calls, built once for each of several flags of nvcc. PATHS names the function.
#include "support/header_only.hpp"

using namespace support;

extern "C" void PATHS(std::vector<Runner>& paths) {
  paths = {
      runner<tg::Policy{.engine = wgmma, .math = emulated, .cluster = {2, 1}}, float, "NNN"_form>(),
      runner<tg::Policy{.engine = wgmma, .cluster = {2, 1}}, bf16, "NTN"_form>(),
      runner<tg::Policy{.engine = wgmma, .block = {64, 64}, .split_k = 2}, f16, "TNN lul"_form>(),
      runner<tg::Policy{.engine = simt, .block = {64, 64, 8}, .split_k = 2}, float, "NTN"_form>(),
  };
}
