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

double work_of(const Call& call) {
  const auto share = [](const tilegemm_matrix& x) {
    const bool is_mirrored = (x.flags & (TILEGEMM_SYMMETRIC | TILEGEMM_HERMITIAN)) != 0;
    return x.structure == TILEGEMM_DENSE || is_mirrored ? 1 : 0.5;
  };
  const auto size = [](int64_t count) { return static_cast<double>(std::max<int64_t>(count, 0)); };
  double work = 0;
  for (const Step& step : std::span(call.steps.data(), call.step_count)) {
    work += (is_complex(step.a.type) ? 8 : 2) * share(step.a) * share(step.c) * size(step.c.rows) * size(step.c.cols) *
            size(step.a.cols) * size(step.c.batch_count);
  }
  return work;
}

}  // namespace drop_in
