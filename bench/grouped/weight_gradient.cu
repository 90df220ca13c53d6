#include <tilegemm/tilegemm.cuh>

#include "calls.hpp"

tilegemm::Status bench::weight_gradient(const GroupedProduct& p) {
  return tilegemm::gemm(p.outputs().transposed(), p.inputs().grouped(p.groups), p.weights().transposed(), p.options);
}
