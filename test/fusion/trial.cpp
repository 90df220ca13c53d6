#include "trial.hpp"

#include <cstring>
#include <sstream>

namespace support {
namespace {

// The index of the first element that differs, or -1. The two zeros are alike.
int64_t first_difference(const Matrix& found, const Matrix& expected) {
  const int size = found.element_bytes();
  for (int64_t i = 0; i < found.buffer_size(); ++i) {
    const auto bytes = [&](const Matrix& matrix) { return static_cast<const char*>(matrix.buffer) + i * size; };
    if (found.get(i) != expected.get(i) && std::memcmp(bytes(found), bytes(expected), size) != 0) return i;
  }
  return -1;
}

}  // namespace

std::vector<char> bytes_of(const Matrix& matrix) {
  return fetch(static_cast<const char*>(matrix.buffer), matrix.buffer_size() * matrix.element_bytes());
}

const std::vector<FusedRunner>& usable_fused_runners() {
  static const std::vector<FusedRunner> usable = [] {
    std::vector<FusedRunner> found;
    for (const FusedRunner& runner : fused_runners()) {
      Random random(0);
      const tg::Status status = runner.plan(FusedTrial(runner, {16, 16, 4}, random).product()).status;
      if (status.code() == tg::StatusCode::unsupported) {
        skip_kernel(status.message());
      } else {
        found.push_back(runner);
      }
    }
    return found;
  }();
  return usable;
}

FusedTrial::FusedTrial(const FusedRunner& runner, Sizes sizes, Random& random) : runner_(runner) {
  const bool halves = interleaves(runner.recipe);
  if (halves) sizes.n += sizes.n % 2;
  const auto with_columns = [&](int64_t n) {
    Product product = random_product(runner.plain, {sizes.m, n, sizes.k, sizes.batches}, random);
    product.integers = true;
    return product;
  };
  const auto own = [&](const Product& product) { return owners_.emplace_back(product).product(); };

  Product main = with_columns(runner.recipe == Recipe::gating ? sizes.n / 2 : sizes.n);
  if (discards(runner.recipe) || runner.recipe == Recipe::gating) main.options.beta = 0;
  if (halves) main.b = with_columns(sizes.n / 2).b;
  Product extra = with_columns(sizes.n);
  extra.options = {};
  extra.a = {.element = main.a.element, .rows = 1, .cols = main.c.cols, .ld = main.c.cols + 1};
  extra.b = random.one_in(4) ? with_columns(main.b.cols).b : main.b;
  extra.b.batches = main.b.batches;
  extra.c.element = main.a.element;
  extra.c.structure = tg::Structure::dense;
  extra.c.option = tg::MaskOption::none;
  main = own(main);
  extra = own(extra);

  const auto results = [&](int64_t count) {
    Product holder;
    holder.c = {.element = Element::f64,
                .rows = 1,
                .cols = count,
                .ld = count + 1,
                .batches = sizes.batches,
                .stride = count + random.below(2) * 3,
                .offset = 5,
                .guard = 40};
    return own(holder).c;
  };
  product_ = {main.a,     main.b,      extra.b, extra.a, main.c, extra.c, results(sizes.m), results(main.c.cols),
              results(1), main.options};
  // Either half may come first in memory.
  if (halves && random.one_in(2)) std::swap(product_.b, product_.odd);
}

std::string FusedTrial::faults() {
  FusedProduct expected = product_;
  std::vector<std::vector<char>> copies;
  for (Matrix* matrix : expected.matrices()) {
    // With one byte more, no pointer is null.
    copies.push_back(bytes_of(*matrix));
    copies.back().emplace_back();
    matrix->buffer = copies.back().data();
    matrix->indirect = false;
  }
  tg::Status status = runner_.reference(expected);
  if (status.ok()) status = runner_.run(product_);

  std::ostringstream fault;
  if (!status.ok()) fault << status.message();
  constexpr const char* names[] = {"A", "B", "odd", "bias", "C", "saved", "of_rows", "of_cols", "of_all"};
  for (size_t i = 0; i < copies.size() && fault.view().empty(); ++i) {
    Matrix found = *product_.matrices()[i];
    std::vector<char> bytes = bytes_of(found);
    found.buffer = bytes.data();
    const int64_t index = first_difference(found, *expected.matrices()[i]);
    if (index < 0) continue;
    const Position at = found.position(index);
    fault << names[i] << (at.inside ? "" : ", outside its view,") << " has " << found.get(index) << " for "
          << expected.matrices()[i]->get(index) << " at batch " << at.batch << " (" << at.row << ", " << at.col << ")";
  }
  if (fault.view().empty()) return {};
  return fault.str() + "\n" + describe({product_.a, product_.b, product_.c, product_.options}) + "\n" +
         runner_.plan(product_).describe();
}

}  // namespace support
