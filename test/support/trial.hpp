// Gives a product its memory and data, and judges the result. Compiled as CUDA this works on the GPU, and compiled as
// C++ on the host.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "product.hpp"

namespace support {

bool on_gpu();

// With TILEGEMM_REQUIRE_GPU=1, whatever would be skipped for want of a GPU, or of a kernel for it, fails.
bool gpu_is_required();

// Null if kernels can run. Throws if the driver is there but fails, or if a GPU is required.
const char* why_unavailable();

// For CUDA builds only. The second throws on an error.
std::string device_name();
void require(cudaError_t error);

// Memory that kernels can reach.
using Buffer = std::shared_ptr<void>;
Buffer allocate(int64_t bytes, int fill_byte);
void copy_bytes(void* to, const void* from, int64_t bytes);

template <class T>
std::vector<T> fetch(const T* from, int64_t count) {
  std::vector<T> values(count);
  copy_bytes(values.data(), from, count * static_cast<int64_t>(sizeof(T)));
  return values;
}

std::string describe(const Product& product);

// A matrix's entries, batch by batch and row by row.
std::vector<double> values_of(const Matrix& matrix);

// Sets the stored entries of every batch to value(row, col), which several threads call.
void assign(const Matrix& matrix, const std::function<double(int64_t, int64_t)>& value);

class Trial {
 public:
  explicit Trial(const Product& product);

  Product& product() { return product_; }

  void keep(const Buffer& buffer) { buffers_.push_back(buffer); }

  // Makes B the transpose of A, in the same memory.
  void share_inputs();

  // Scales B's odd rows down by 2^40, and A's odd columns up, in these rows. Emulation cannot compute those rows.
  void unbalance_inputs(int64_t first_row = 0, int64_t end_row = INT64_MAX) const;

  // Puts C back as it was before any run.
  void reset_output() const;

  // Empty if all is right, or else the first fault. Recomputes about `max_terms` products at most.
  [[nodiscard]] std::string faults(double max_terms = 2e10) const;

  // A hash of the values in C's buffer, in which the two zeros are alike.
  [[nodiscard]] uint64_t output_digest() const;

 private:
  Product product_;
  std::vector<Buffer> buffers_;
};

}  // namespace support
