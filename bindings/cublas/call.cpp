#include "call.hpp"

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <span>

namespace drop_in {

std::complex<double> number_at(const void* element, int32_t type) {
  switch (type) {
    case TILEGEMM_F16:
      return static_cast<float>(*static_cast<const __half*>(element));
    case TILEGEMM_BF16:
      return static_cast<float>(*static_cast<const __nv_bfloat16*>(element));
    case TILEGEMM_F32:
      return *static_cast<const float*>(element);
    case TILEGEMM_F64:
      return *static_cast<const double*>(element);
    case TILEGEMM_C32:
      return *static_cast<const std::complex<float>*>(element);
    default:
      return *static_cast<const std::complex<double>*>(element);
  }
}

double terms_in(const tilegemm_product& p) {
  return static_cast<double>(p.m) * static_cast<double>(p.n) * static_cast<double>(p.k) *
         static_cast<double>(p.batch_count);
}

std::vector<Call> parts_of(const Call& call) {
  if (call.step_count > 0) return {call};
  std::vector<Call> parts;
  for (const tilegemm_product& p : call.list.products) {
    if (p.m == 0 || p.n == 0 || p.batch_count == 0) continue;
    const auto matrix = [&](int32_t type, int32_t layout, const void* data, int64_t rows, int64_t cols, int64_t ld) {
      tilegemm_matrix batch = tilegemm_matrix_of(type, layout, data, rows, cols, ld);
      batch.batch_count = p.k == 0 && data != p.c ? 0 : p.batch_count;
      batch.flags = TILEGEMM_POINTER_ARRAY;
      return batch;
    };
    parts.emplace_back().add({Step::Kind::product,
                              matrix(call.list.input_type, p.a_layout, p.a, p.m, p.k, p.lda),
                              matrix(call.list.input_type, p.b_layout, p.b, p.k, p.n, p.ldb),
                              matrix(call.list.output_type, p.c_layout, p.c, p.m, p.n, p.ldc),
                              {p.alpha},
                              {p.beta}});
  }
  return parts;
}

double work_of(const Call& call) {
  const auto share = [](const tilegemm_matrix& x) {
    const bool is_mirrored = (x.flags & (TILEGEMM_SYMMETRIC | TILEGEMM_HERMITIAN)) != 0;
    return x.structure == TILEGEMM_DENSE || is_mirrored ? 1 : 0.5;
  };
  const auto size = [](int64_t count) { return static_cast<double>(std::max<int64_t>(count, 0)); };
  double work = 0;
  for (const tilegemm_product& product : call.list.products) work += 2 * terms_in(product);
  for (const Step& step : std::span(call.steps.data(), call.step_count)) {
    work += (is_complex(step.a.type) ? 8 : 2) * share(step.a) * share(step.c) * size(step.c.rows) * size(step.c.cols) *
            size(step.a.cols) * size(step.c.batch_count);
  }
  return work;
}

}  // namespace drop_in
