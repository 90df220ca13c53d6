// Gives a product its memory and data, and judges the result. Compiled as CUDA this works on the GPU, and compiled as
// C++ on the host.
#pragma once

#include <functional>

#include "memory.hpp"
#include "product.hpp"
#include "random.hpp"

namespace support {

// The real parts of a matrix's entries, batch by batch and row by row.
std::vector<double> values_of(const Matrix& matrix);

// Sets the stored entries of every batch to value(row, col), which several threads call.
void assign(const Matrix& matrix, const std::function<double(int64_t, int64_t)>& value);

struct EntryError {
  double error;
  double value;      // of the exact sum
  double magnitude;  // the same over absolute values
};

// The error of every step-th entry of a real C, against A * B alone.
std::vector<EntryError> entry_errors(const Product& product, int64_t step);

class Trial {
 public:
  // The product is first changed as far as its features require.
  explicit Trial(const Product& product);

  Product& product() { return product_; }

  void keep(const Buffer& buffer) { buffers_.push_back(buffer); }

  // Makes B the transpose of A, in the same memory.
  void share_inputs();

  // Scales B's odd rows down by 2^40, and A's odd columns up, in these rows. Emulation cannot compute those rows.
  void unbalance_inputs(int64_t first_row = 0, int64_t end_row = INT64_MAX) const;

  // Puts the outputs back as they were before any run.
  void reset_output() const;

  // Returns the first fault, or nothing if all is right. Recomputes at most about `max_terms` terms.
  [[nodiscard]] std::string faults(double max_terms = 2e10) const;

  // Hashes of the values in those buffers, in which the two zeros are alike, and so are all NaNs.
  [[nodiscard]] uint64_t output_digest() const { return digest(true); }
  [[nodiscard]] uint64_t input_digest() const { return digest(false); }

 private:
  void place(Matrix& matrix);
  void draw_index(Matrix& matrix, Random& random);
  void draw_groups(Random& random);
  template <class T>
  const T* upload(const std::vector<T>& values);
  tg::detail::Integers upload(const std::vector<int64_t>& values, int bytes);
  [[nodiscard]] uint64_t digest(bool of_outputs) const;

  Product product_;
  std::vector<Buffer> buffers_;
};

}  // namespace support
