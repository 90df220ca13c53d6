// An automatic call that is compiled once for the whole program.
#include <tilegemm/tilegemm.cuh>

#include "program.hpp"

tg::Status emulated_product(Input a, Input b, Output c, const tg::Options& options) {
  return tg::gemm<tg::Math::emulated>(a, b, c, options);
}
