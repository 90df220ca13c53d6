// One member of a list of products, each of which has its own sizes, layouts and factors.
#pragma once

#include "tilegemm/core/element_type.hpp"
#include "tilegemm/core/view.hpp"

namespace tilegemm::detail {

struct ListedMatrix {
  const void* data;  // the matrix, or an array in device memory of a pointer for each batch
  int64_t ld;
  Layout layout;
};

// C = alpha * A * B + beta * C
struct ListedProduct {
  int64_t m;
  int64_t n;
  int64_t k;
  ListedMatrix a;
  ListedMatrix b;
  ListedMatrix c;
  double alpha;
  double beta;
  bool has_pointer_arrays;
  int64_t batch_count;  // 1 unless it has pointer arrays
};

struct ProductList {
  const ListedProduct* products;
  int64_t count;
  ElementType in;
  ElementType out;
};

}  // namespace tilegemm::detail
