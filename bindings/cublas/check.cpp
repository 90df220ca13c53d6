#include "check.hpp"

#include <cuda_runtime_api.h>

#include <cmath>
#include <span>
#include <vector>

#include "report.hpp"

namespace drop_in {
namespace {

using Number = std::complex<double>;

struct Place {
  int64_t batch = 0;
  int64_t row = 0;
  int64_t col = 0;
};

// Moves memory in the order of the call's stream, and remembers whether any of that failed.
struct Mover {
  cudaStream_t stream;
  bool has_failed = false;

  void move(void* to, size_t to_pitch, const void* from, size_t from_pitch, size_t width, size_t height) {
    has_failed =
        has_failed ||
        cudaMemcpy2DAsync(to, to_pitch, from, from_pitch, width, height, cudaMemcpyDefault, stream) != cudaSuccess ||
        cudaStreamSynchronize(stream) != cudaSuccess;
  }

  Number value_of(const Factor& factor) {
    if (factor.on_device == nullptr) return factor.value;
    Number bytes = 0;
    const size_t size = bytes_of(factor.type);
    move(&bytes, size, factor.on_device, size, size, 1);
    return number_at(&bytes, factor.type);
  }
};

// A matrix's entries on the host, without what lies between its lines.
class HostCopy {
 public:
  HostCopy(const tilegemm_matrix& matrix, Mover& mover)
      : matrix_(matrix),
        is_row_major_(matrix.layout == TILEGEMM_ROW_MAJOR),
        element_(bytes_of(matrix.type)),
        width_(element_ * (is_row_major_ ? matrix.cols : matrix.rows)),
        lines_(is_row_major_ ? matrix.rows : matrix.cols),
        batches_(matrix.batch_count),
        bytes_(batches_.size() * lines_ * width_) {
    auto* const data = static_cast<char*>(const_cast<void*>(matrix.data));
    for (size_t i = 0; i < batches_.size(); ++i) batches_[i] = data + i * matrix.batch_stride * element_;
    if (const size_t size = batches_.size() * sizeof(char*); (matrix.flags & TILEGEMM_POINTER_ARRAY) != 0)
      mover.move(static_cast<void*>(batches_.data()), size, data, size, size, 1);
    for (size_t i = 0; i < batches_.size(); ++i)
      mover.move(&bytes_[i * lines_ * width_], width_, batches_[i], matrix.ld * element_, width_, lines_);
  }

  void put_back(Mover& mover) const {
    for (size_t i = 0; i < batches_.size(); ++i)
      mover.move(batches_[i], matrix_.ld * element_, &bytes_[i * lines_ * width_], width_, width_, lines_);
  }

  [[nodiscard]] Number stored_at(Place at) const {
    const size_t line = at.batch * lines_ + (is_row_major_ ? at.row : at.col);
    return number_at(&bytes_[line * width_ + (is_row_major_ ? at.col : at.row) * element_], matrix_.type);
  }

  [[nodiscard]] bool is_masked(Place at) const {
    return matrix_.structure == (at.row < at.col ? TILEGEMM_LOWER : TILEGEMM_UPPER) && at.row != at.col;
  }

  // The magnitude of the entry that a product sees.
  [[nodiscard]] double size_at(Place at) const {
    if (at.row == at.col && matrix_.mask_option == TILEGEMM_UNIT_DIAGONAL) return 1;
    if (!is_masked(at)) return std::abs(stored_at(at));
    const bool is_mirrored = (matrix_.flags & (TILEGEMM_SYMMETRIC | TILEGEMM_HERMITIAN)) != 0;
    return is_mirrored ? std::abs(stored_at({at.batch, at.col, at.row})) : 0;
  }

 private:
  const tilegemm_matrix& matrix_;
  bool is_row_major_;
  size_t element_;
  size_t width_;
  size_t lines_;
  std::vector<char*> batches_;
  std::vector<char> bytes_;
};

// A NaN is as far as can be from anything but another.
double distance(Number x, Number y) {
  const auto is_nan = [](Number z) { return std::isnan(z.real()) || std::isnan(z.imag()); };
  if (is_nan(x) || is_nan(y)) return is_nan(x) == is_nan(y) ? 0 : INFINITY;
  return x == y ? 0 : std::abs(x - y);
}

Place compare(const tilegemm_matrix& c, const HostCopy& ours, const HostCopy& theirs, Difference& difference) {
  Place worst;
  for (int64_t i = 0; i < c.batch_count * c.rows * c.cols; ++i) {
    const Place at{i / c.rows / c.cols, i % c.rows, i / c.rows % c.cols};
    if (!theirs.is_masked(at)) difference.largest_entry = std::fmax(difference.largest_entry, theirs.size_at(at));
    if (const double size = distance(ours.stored_at(at), theirs.stored_at(at)); size > difference.size) {
      difference.size = size;
      worst = at;
    }
  }
  return worst;
}

double roundoff_of(int32_t type) {
  if (is_16_bit(type)) return type == TILEGEMM_F16 ? 0x1p-11 : 0x1p-8;
  return type == TILEGEMM_F32 || type == TILEGEMM_C32 ? 0x1p-24 : 0x1p-53;
}

// Twice the classical bound on one library's error. cuBLAS may round partial sums to a 16-bit C, so that rounding too
// is taken of the terms' sizes.
double bound_at(const Call& call, Place at, const HostCopy& before, const HostCopy& result, Mover& mover) {
  const Step& first = call.main_step();
  const bool has_addend = call.epilogue.addend.size != 0;
  double sizes = result.size_at(at);
  if (const double beta = std::abs(mover.value_of(first.beta)); beta != 0)
    sizes += beta * (has_addend ? HostCopy(call.epilogue.addend, mover).size_at(at) : before.size_at(at));
  double terms = 4;
  for (const Step& step : std::span(call.steps.data(), call.step_count)) {
    if (step.kind == Step::Kind::scale) sizes *= std::fmax(std::abs(mover.value_of(step.alpha)), 1);
    const double alpha = std::abs(mover.value_of(step.alpha));
    // With alpha 0 the inputs may hold NaN.
    if (step.a.size == 0 || alpha == 0) continue;
    const HostCopy a(step.a, mover);
    const HostCopy b(step.b, mover);
    for (int64_t k = 0; k < step.a.cols; ++k, ++terms)
      sizes += alpha * a.size_at({at.batch, at.row, k}) *
               (step.kind == Step::Kind::product ? b : before).size_at({at.batch, k, at.col});
  }
  const double of_sums = roundoff_of(is_16_bit(first.a.type) ? int32_t{TILEGEMM_F32} : first.a.type);
  return 2 * ((is_complex(first.a.type) ? 4 : 1) * terms * of_sums + roundoff_of(first.c.type)) * sizes;
}

}  // namespace

Verdict run_both(const char* routine, const Call& call, tilegemm::detail::FunctionRef<Verdict()> serve,
                 PassOn pass_on) {
  Mover mover{static_cast<cudaStream_t>(call.setting.stream)};
  const std::vector<Call> parts = parts_of(call);
  const auto copy_outputs = [&] {
    std::vector<HostCopy> copies;
    copies.reserve(parts.size());
    for (const Call& part : parts) copies.emplace_back(part.main_step().c, mover);
    return copies;
  };
  const std::vector<HostCopy> before = copy_outputs();
  if (mover.has_failed || pass_on() != CUBLAS_STATUS_SUCCESS) return Verdict::unknown_arguments;
  const std::vector<HostCopy> theirs = copy_outputs();
  for (const HostCopy& copy : before) copy.put_back(mover);
  if (mover.has_failed) return Verdict::failed;
  if (const Verdict verdict = serve(); verdict != Verdict::served) return verdict;
  const std::vector<HostCopy> ours = copy_outputs();
  for (size_t i = 0; i < parts.size(); ++i) {
    const Step& step = parts[i].main_step();
    Difference difference;
    const Place worst = compare(step.c, ours[i], theirs[i], difference);
    if (step.kind != Step::Kind::solve) difference.bound = bound_at(parts[i], worst, before[i], theirs[i], mover);
    if (mover.has_failed) return Verdict::failed;
    count_difference(routine, difference);
  }
  return Verdict::served;
}

}  // namespace drop_in
