#include "families.hpp"

#include <algorithm>
#include <stdexcept>

#include "elements.hpp"

namespace support {
namespace {

double even(uint64_t salt, int64_t x, int64_t y = 0) { return uniform(hash(hash(salt) + x) + y); }

double flat(const Site& at, uint64_t salt = 1) { return even(salt + (at.left ? 0 : 1), at.line, at.k); }

double normal(const Site& at, uint64_t salt = 1) {
  return std::sqrt(-2 * std::log(std::abs(flat(at, salt)))) * std::cos(M_PI * flat(at, salt + 2));
}

// The softmax of a row of normal numbers, each multiplied by 30.
double softmax(const Site& at) {
  const auto weight = [&](int64_t k) { return std::exp(30 * normal({true, at.line, k})); };
  // Matrices are filled row by row.
  thread_local Site summed{};
  thread_local double sum = 0;
  if (summed.line != at.line || summed.depth != at.depth) {
    summed = at;
    sum = 0;
    for (int64_t k = 0; k < at.depth; ++k) sum += weight(k);
  }
  return weight(at.k) / sum;
}

}  // namespace

Family log_normal(double spread) {
  return {"log-normal", [=](const Site& at) { return flat(at) * std::exp(spread * normal(at, 12)); }};
}

const std::vector<Family>& input_families() {
  static const std::vector<Family> families{
      {"uniform", [](const Site& at) { return flat(at); }},
      {"normal", [](const Site& at) { return normal(at); }},
      {"log-uniform", [](const Site& at) { return std::copysign(std::exp2(30 * at.range * flat(at, 5)), flat(at)); }},
      {"scaled lines",
       [](const Site& at) { return normal(at) * std::exp2(50 * at.range * even(at.left ? 7 : 8, at.line)); }},
      {"scaled along k",
       [](const Site& at) { return normal(at) * std::exp2((at.left ? 40 : -40) * at.range * even(9, at.k)); }},
      {"outliers meet zeros",
       [](const Site& at) {
         if (at.left) return at.k == at.line % 4 * 7 ? std::pow(1e12, at.range) : normal(at);
         return at.k % 7 == 0 && at.k < 28 ? 0 : normal(at);
       }},
      {"99% zeros", [](const Site& at) { return flat(at, 10) > 0.98 ? normal(at) : 0; }},
      {"cancellation",
       [](const Site& at) {
         return normal({at.left, at.line, at.k / 2}) * (at.left ? 1 + 1e-6 * flat(at) : at.k % 2 == 0 ? 1 : -1);
       }},
      {"positive", [](const Site& at) { return std::abs(flat(at)); }},
      log_normal(4),
      {"decay",
       [](const Site& at) {
         const double distance = static_cast<double>(std::abs(at.line - at.k)) / static_cast<double>(at.depth);
         return flat(at) * std::exp(-30 * std::min(distance, 1.0));
       }},
      {"softmax", [](const Site& at) { return at.left ? softmax(at) : flat(at); }, true},
  };
  return families;
}

const Family& family_named(const std::string& name) {
  return input_families().at(std::ranges::find(input_families(), name, &Family::name) - input_families().begin());
}

void fill(const Product& product, const Family& family) {
  const double range = product.a.element == Element::f64 ? 8 : 1;
  assign(product.a, [&](int64_t row, int64_t k) { return family.entry({true, row, k, product.a.cols, range}); });
  assign(product.b, [&](int64_t k, int64_t col) { return family.entry({false, col, k, product.a.cols, range}); });
}

Errors errors_of(const Product& product, int64_t step) {
  double largest = 0;
  double error_squares = 0;
  double squares = 0;
  for (const auto& [error, value, magnitude] : entry_errors(product, step)) {
    if (error != 0)
      largest = std::isnan(error) ? INFINITY : std::max(largest, error / magnitude / unit_roundoff(product.a.element));
    error_squares += error * error;
    squares += value * value;
  }
  return {largest, std::sqrt(error_squares / squares)};
}

tg::FallbackCounts count_fallbacks(const Runner& runner, Product product) {
  const Buffer counts = allocate(sizeof(tg::FallbackCounts), 0);
  product.options.fallback = static_cast<tg::FallbackCounts*>(counts.get());
  if (const tg::Status status = runner.run(product); !status.ok()) throw std::runtime_error(status.message());
  return fetch(product.options.fallback, 1)[0];
}

}  // namespace support
