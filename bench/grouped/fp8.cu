#include <tilegemm/narrow.cuh>

#include "calls.hpp"

tilegemm::Status bench::fp8_forward(const GroupedProduct& p) {
  using Code = __nv_fp8_e4m3;
  const auto of_w = columns_at<float>(p.w_scales, p.blocks_of_k(), p.blocks_of_n());
  return tilegemm::gemm(
      tilegemm::scaled<1, 128>(rows_at<Code>(p.x, p.m, p.k).grouped(p.groups),
                               columns_at<float>(p.x_scales, p.m, p.blocks_of_k())),
      tilegemm::scaled<128, 128>(p.weights<Code>(), of_w.batched(p.groups.count, of_w.rows() * of_w.cols())),
      p.outputs(), p.options);
}
