#include "families.hpp"

namespace support {
namespace {

double even(uint64_t salt, int64_t x, int64_t y = 0) { return uniform(hash(hash(salt) + x) + y); }

double flat(bool left, int64_t line, int64_t k) { return even(left ? 1 : 2, line, k); }

double normal(bool left, int64_t line, int64_t k) {
  return std::sqrt(-2 * std::log(std::abs(flat(left, line, k)))) * std::cos(M_PI * even(left ? 3 : 4, line, k));
}

}  // namespace

const std::vector<Family>& input_families() {
  static const std::vector<Family> families{
      {"uniform", flat},
      {"normal", normal},
      {"log-uniform",
       [](bool left, int64_t line, int64_t k) {
         return std::copysign(std::exp2(30 * even(left ? 5 : 6, line, k)), flat(left, line, k));
       }},
      {"scaled lines", [](bool left, int64_t line,
                          int64_t k) { return normal(left, line, k) * std::exp2(50 * even(left ? 7 : 8, line)); }},
      {"scaled along k", [](bool left, int64_t line,
                            int64_t k) { return normal(left, line, k) * std::exp2((left ? 40 : -40) * even(9, k)); }},
      {"outliers meet zeros",
       [](bool left, int64_t line, int64_t k) {
         if (left) return k == line % 4 * 7 ? 1e12 : normal(left, line, k);
         return k % 7 == 0 && k < 28 ? 0 : normal(left, line, k);
       }},
      {"99% zeros", [](bool left, int64_t line,
                       int64_t k) { return even(left ? 10 : 11, line, k) > 0.98 ? normal(left, line, k) : 0; }},
      {"cancellation",
       [](bool left, int64_t line, int64_t k) {
         return normal(left, line, k / 2) * (left ? 1 + 1e-6 * flat(left, line, k) : k % 2 == 0 ? 1 : -1);
       }},
      {"positive", [](bool left, int64_t line, int64_t k) { return std::abs(flat(left, line, k)); }},
  };
  return families;
}

void fill(const Product& product, const Family& family) {
  assign(product.a, [&](int64_t row, int64_t k) { return family.entry(true, row, k); });
  assign(product.b, [&](int64_t k, int64_t col) { return family.entry(false, col, k); });
}

Errors errors_of(const Product& product, int64_t step) {
  Product host = product;
  std::vector<char> copies[3];
  int next = 0;
  for (Matrix* matrix : {&host.a, &host.b, &host.c}) {
    copies[next] = fetch(static_cast<const char*>(matrix->buffer), matrix->buffer_size() * matrix->element_bytes());
    matrix->buffer = copies[next++].data();
  }
  double largest = 0;
  double error_squares = 0;
  double squares = 0;
  for (int64_t i = 0; i < host.c.rows * host.c.cols; i += step) {
    const tg::Coord at{i / host.c.cols, i % host.c.cols, 0};
    const Dot dot = exact_dot(host, at);
    const double error = std::abs(host.c.get(host.c.index(0, at.row, at.col)) - dot.value);
    if (error != 0) largest = std::isnan(error) ? INFINITY : std::max(largest, error / dot.magnitude * 0x1p24);
    error_squares += error * error;
    squares += dot.value * dot.value;
  }
  return {largest, std::sqrt(error_squares / squares)};
}

}  // namespace support
