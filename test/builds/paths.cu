// The same calls, built once for each architecture into a shared library of its own. PATHS names the function.

#include "support/header_only.hpp"

using namespace support;

extern "C" void PATHS(std::vector<Runner>& paths) {
  paths = {
      runner<native, f16, "NNN"_form>(),
      runner<tg::Policy{.engine = simt, .block = {64, 64, 16}, .stages = 3}, bf16, "TNN lud+"_form>(),
      runner<tg::Policy{.engine = simt, .block = {64, 64, 8}, .split_k = 2}, float, "NTN"_form>(),
      runner<tg::Policy{.engine = mma, .block = {32, 32, 16}}, double, "NTN ddl"_form>(),
      runner<tg::Policy{.engine = mma, .block = {64, 32, 32}}, bf16, "TTN dddg"_form>(),
      runner<tg::Policy{.engine = mma, .math = tf32, .block = {32, 32, 16}}, float, "TNN"_form>(),
      runner<tg::Policy{.engine = small_k}, float, "NNN"_form>(),
      runner<tg::Policy{.engine = wgmma, .math = emulated}, float, "NNN"_form>(),
      runner<tg::Policy{.engine = mma, .math = emulated}, float, "NNN"_form>(),
      runner<tg::Policy{.engine = mma, .math = emulated}, double, "NNN"_form>(),
  };
}
