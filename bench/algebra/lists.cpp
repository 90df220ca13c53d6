// The rows for lists of products. A row's sizes are the count of products, and their longest and shortest sides.
#include <cmath>
#include <tilegemm/blas.cuh>

#include "algebra/cublas.hpp"
#include "rows.hpp"
#include "support/vector.hpp"

namespace bench {
namespace {

using namespace support;

template <class T>
constexpr cudaDataType cuda_type = sizeof(T) == 2   ? CUDA_R_16BF
                                   : sizeof(T) == 4 ? CUDA_R_32F
                                                    : CUDA_R_64F;

// Each product is a group of its own, with no padding, and starts on a line.
template <class T>
class List {
  using Scalar = tg::detail::ScalarOf<T>;

 public:
  List(Sizes s, int multiple)
      : count_(static_cast<int>(s.m)),
        ones_(count_, 1),
        alphas_(count_, 1),
        betas_(count_, 0),
        plain_(count_, CUBLAS_OP_N) {
    Random random(s.m + s.n);
    std::vector<int64_t> starts[3];
    int64_t total = 0;
    for (int i = 0; i < count_; ++i) {
      for (std::vector<int>* sides : {&m_, &n_, &k_})
        sides->push_back(static_cast<int>(s.k + random.below((s.n - s.k) / multiple + 1) * multiple));
      for (int j = 0; const int entries : {m_[i] * k_[i], k_[i] * n_[i], m_[i] * n_[i]}) {
        starts[j++].push_back(total);
        total += tg::detail::round_up(entries, 64);
      }
    }
    std::vector<T> values(total);
    for (int64_t i = 0; i < total; ++i) values[i] = tg::detail::convert<T>(uniform(i));
    memory_ = Vector<T>(values);
    for (const std::vector<int64_t>& of_matrix : starts) {
      for (const int64_t start : of_matrix) on_host_.push_back(memory_.data() + start);
    }
    pointers_ = Vector<T*>(on_host_);
  }

  void run_ours(cudaStream_t stream) const {
    const tg::Status status = tg::blas::gemm_grouped_batched(
        stream, plain_.data(), plain_.data(), m_.data(), n_.data(), k_.data(), alphas_.data(), matrices(0), m_.data(),
        matrices(1), k_.data(), betas_.data(), matrices(2), m_.data(), count_, ones_.data());
    if (!status.ok()) throw std::runtime_error(status.message());
  }

  void run_peer(cudaStream_t stream) const {
    const auto untyped = [&](int which) { return reinterpret_cast<void* const*>(matrices(which)); };
    algebra::call_cublas(cublasGemmGroupedBatchedEx, stream, plain_.data(), plain_.data(), m_.data(), n_.data(),
                         k_.data(), alphas_.data(), untyped(0), cuda_type<T>, m_.data(), untyped(1), cuda_type<T>,
                         k_.data(), betas_.data(), untyped(2), cuda_type<T>, m_.data(), count_, ones_.data(),
                         sizeof(T) == 8 ? CUBLAS_COMPUTE_64F : CUBLAS_COMPUTE_32F);
  }

  // Checks the last entry of each product.
  void check() const {
    const std::vector<T> values = memory_.values();
    const auto at = [&](int which, int i, int64_t offset) {
      return tg::detail::convert<double>(values[on_host_[which * count_ + i] - memory_.data() + offset]);
    };
    for (int i = 0; i < count_; ++i) {
      double sum = 0;
      for (int l = 0; l < k_[i]; ++l) sum += at(0, i, (l + 1) * m_[i] - 1) * at(1, i, (n_[i] - 1) * k_[i] + l);
      if (!(std::abs(at(2, i, m_[i] * n_[i] - 1) - sum) <= (sizeof(T) == 2 ? 0x1p-7 : 0x1p-16) * (std::abs(sum) + 1)))
        throw std::runtime_error("product " + std::to_string(i) + " is wrong");
    }
  }

 private:
  [[nodiscard]] T* const* matrices(int which) const { return pointers_.data() + which * count_; }

  int count_;
  std::vector<int> m_, n_, k_, ones_;
  std::vector<Scalar> alphas_, betas_;
  std::vector<cublasOperation_t> plain_;
  Vector<T> memory_{{}};
  std::vector<T*> on_host_;
  Vector<T*> pointers_{{}};
};

// Several calls follow each other, so that the host's time counts only where it is the longer.
template <class T, int Multiple>
Measurement measure_list(Sizes sizes) {
  constexpr int calls = 8;
  const List<T> list(sizes, Multiple);
  list.run_ours(nullptr);
  list.check();
  const auto repeated = [&](auto run) {
    return [&list, run](const Product& on) {
      for (int i = 0; i < calls; ++i) (list.*run)(on.options.stream);
    };
  };
  Trial unused(Runner{blank_product(Element::f32, Element::f32, "NNN"_form, tg::Math::native)}.product({8, 8, 8}));
  const std::vector<double> times =
      Race(unused.product(), true).run({repeated(&List<T>::run_ours), repeated(&List<T>::run_peer)}, 0.05);
  return {{times[0] / calls}, {times[1] / calls}};
}

}  // namespace

std::vector<AlgebraRow> list_rows(uint64_t seed) {
  Random random(seed);
  std::vector<AlgebraRow> all;
  const auto add = [&](const std::string& name, Measurement (*measure)(Sizes), double must) {
    const Workload workload{"lists/500 " + name, Element::f32, "NNN"_form, {500, 512, 16}, must};
    all.push_back({workload, measure});
    for (const Workload& neighbour : neighbours_of(workload, random)) all.push_back({neighbour, measure});
  };
  add("f32 products", measure_list<float, 1>, 1.25);
  add("f64 products", measure_list<double, 1>, 1.25);
  add("bf16 products", measure_list<__nv_bfloat16, 1>, 1.25);
  add("bf16 products, multiples of 8", measure_list<__nv_bfloat16, 8>, 1.25);
  return all;
}

}  // namespace bench
