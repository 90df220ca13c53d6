// One step of sparse, weighted least squares.
#pragma once

#include <algorithm>
#include <utility>
#include <vector>

namespace bench {

struct Residual {
  double value = 0;
  std::vector<std::pair<size_t, double>> slopes;  // in the unknowns that have any

  void add(const Residual& other, double factor) {
    value += factor * other.value;
    for (const auto& [index, slope] : other.slopes) {
      auto found = std::ranges::find(slopes, index, &std::pair<size_t, double>::first);
      (found == slopes.end() ? slopes.emplace_back(index, 0) : *found).second += factor * slope;
    }
  }
};

class NormalEquations {
 public:
  explicit NormalEquations(size_t unknowns) : rows_(unknowns, std::vector<double>(unknowns + 1)) {}

  void add(const Residual& residual, double weight) {
    for (const auto& [row, slope] : residual.slopes) {
      for (const auto& [col, other] : residual.slopes) rows_[row][col] += weight * slope * other;
      rows_[row].back() -= weight * slope * residual.value;
    }
  }

  // The change that minimises the squares, shortened by `damping`. The matrix is positive definite, so Gauss-Jordan
  // elimination needs no pivoting.
  std::vector<double> solve(double damping) {
    const size_t size = rows_.size();
    for (size_t i = 0; i < size; ++i) rows_[i][i] *= 1 + damping;
    for (size_t i = 0; i < size; ++i) {
      for (size_t row = 0; row < size; ++row) {
        const double factor = row == i ? 0 : rows_[row][i] / rows_[i][i];
        for (size_t col = i; col <= size; ++col) rows_[row][col] -= factor * rows_[i][col];
      }
    }
    std::vector<double> change(size);
    for (size_t i = 0; i < size; ++i) change[i] = rows_[i].back() / rows_[i][i];
    return change;
  }

 private:
  std::vector<std::vector<double>> rows_;  // each ends with its right-hand side
};

}  // namespace bench
