#include <tilegemm/tilegemm.cuh>

#include "calls.hpp"

tilegemm::Status bench::forward(const GroupedProduct& p) {
  return tilegemm::gemm(p.inputs().grouped(p.groups), p.weights(), p.outputs(), p.options);
}

tilegemm::Status bench::gathered_forward(const GroupedProduct& p) {
  return tilegemm::gemm(p.inputs().gathered(p.tokens, p.m).grouped(p.groups), p.weights(), p.outputs(), p.options);
}
