// The grouped calls that the benchmark times.
#pragma once

#include "narrow/calls.hpp"

namespace bench {

// y = x * transpose(w) for each group's rows, where x is m x k and each w is n x k. All are packed and row-major.
struct GroupedProduct {
  std::int64_t m, n, k;
  tilegemm::Groups groups;
  const int* tokens;
  void *x, *w, *y, *x_scales, *w_scales;
  tilegemm::Options options;

  template <class T = __nv_bfloat16>
  [[nodiscard]] auto weights() const {
    return columns_at<T>(w, k, n).batched(groups.count, n * k);
  }

  [[nodiscard]] auto outputs() const { return rows_at<__nv_bfloat16>(y, m, n).grouped(groups); }
  [[nodiscard]] auto inputs() const { return rows_at<__nv_bfloat16>(x, m, k); }
  [[nodiscard]] std::int64_t blocks_of_k() const { return (k + 127) / 128; }
  [[nodiscard]] std::int64_t blocks_of_n() const { return (n + 127) / 128; }
};

tilegemm::Status forward(const GroupedProduct& p);
tilegemm::Status gathered_forward(const GroupedProduct& p);

// The scales of x are 1 x 128 and column-major, and those of w are 128 x 128.
tilegemm::Status fp8_forward(const GroupedProduct& p);

// Each group's w becomes transpose(y) * x.
tilegemm::Status weight_gradient(const GroupedProduct& p);

}  // namespace bench
