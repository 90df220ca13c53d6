#include "rows.hpp"

#include <cusolverDn.h>

#include <map>
#include <tilegemm/blas.cuh>

#include "algebra/cublas.hpp"
#include "calls.hpp"
#include "race.hpp"
#include "support/vector.hpp"

namespace bench {
namespace {

using namespace support;
namespace blas = tg::blas;
using tg::Math;
using tg::detail::parts_of;
using tg::detail::RealOf;

constexpr cublasOperation_t plain = CUBLAS_OP_N;
constexpr cublasSideMode_t left = CUBLAS_SIDE_LEFT;
constexpr cublasFillMode_t lower = CUBLAS_FILL_MODE_LOWER;
constexpr cublasDiagType_t stored = CUBLAS_DIAG_NON_UNIT;

template <class T>
constexpr T one{1};

template <class T>
constexpr T zero{};

template <class T>
struct Dense {
  int64_t count;
  Buffer memory = allocate(count * sizeof(T), 0);
  T* data = static_cast<T*>(memory.get());

  Dense(int64_t rows, int64_t cols, Entries entries = Entries::uniform) : count(rows * cols) {
    static uint64_t seed = 0;
    fill_entries(parts(), rows, count * parts_of<T>, entries, ++seed);
  }

  [[nodiscard]] RealOf<T>* parts() const { return static_cast<RealOf<T>*>(memory.get()); }
};

// Each of ours(stream, c) and theirs(stream, c) starts from a copy of `start`, which is not timed. They
// `may_repeat` without it if they do not read what they overwrite.
template <class T>
Measurement compare(const Dense<T>& start, const auto& ours, const auto& theirs, double roundings = 300,
                    bool may_repeat = false) {
  const Dense<T> found(start.count, 1);
  const Dense<T> expected(start.count, 1);
  const auto restore = [&](T* c) {
    return [&start, c](const Product& p) {
      require(cudaMemcpyAsync(c, start.data, start.count * sizeof(T), cudaMemcpyDefault, p.options.stream));
    };
  };
  const Routine checked = [&](const Product& p) {
    if (const tg::Status status = ours(p.options.stream, found.data); !status.ok())
      throw std::runtime_error(status.message());
  };
  require(cudaDeviceSynchronize());
  const Routine peer = [&](const Product& p) { theirs(p.options.stream, expected.data); };
  const Race race(Product{}, true);
  const std::vector<double> times = race.run({restore(found.data), checked, restore(expected.data), peer}, 0, 5);
  const double distance = relative_distance(found.parts(), expected.parts(), start.count * parts_of<T>);
  if (!(distance <= roundings * std::numeric_limits<RealOf<T>>::epsilon()))
    throw std::runtime_error("the result differs from the peer's by " + std::to_string(distance));
  if (!may_repeat || std::min(times[1], times[3]) >= short_milliseconds) return {{times[1]}, {times[3]}};
  const std::vector<Time> short_times = race.run_chained_and_apart({checked, peer}, 0.05);
  return {short_times[0], short_times[1]};
}

struct Ints {
  int m, n, k, batches;
};

Ints ints(Sizes s) {
  return {static_cast<int>(s.m), static_cast<int>(s.n), static_cast<int>(s.k), static_cast<int>(s.batches)};
}

template <class T, Math M>
Measurement product(Sizes sizes) {
  const Ints s = ints(sizes);
  const Dense<T> a(s.m, s.k);
  const Dense<T> b(s.k, s.n);
  const auto ours = [&](cudaStream_t stream, T* c) {
    if (M == Math::emulated) return emulated_gemm(stream, s.m, s.n, s.k, a.data, b.data, c);
    return blas::gemm(stream, plain, plain, s.m, s.n, s.k, 1, a.data, s.m, b.data, s.k, 0, c, s.m);
  };
  return compare(
      Dense<T>(s.m, s.n), ours,
      [&](cudaStream_t stream, T* c) {
        CUBLAS(gemm, stream, plain, plain, s.m, s.n, s.k, &one<T>, a.data, s.m, b.data, s.k, &zero<T>, c, s.m);
      },
      300, true);
}

template <class T, Math M = Math::native>
Measurement solve(Sizes sizes) {
  const Ints s = ints(sizes);
  const Dense<T> a(s.m, s.m, Entries::triangular);
  const auto ours = [&](cudaStream_t stream, T* b) {
    if constexpr (M == Math::emulated) return emulated_solve(stream, s.m, s.n, a.data, b);
    return blas::trsm(stream, left, lower, plain, stored, s.m, s.n, 1, a.data, s.m, b, s.m);
  };
  return compare(Dense<T>(s.m, s.n), ours, [&](cudaStream_t stream, T* b) {
    CUBLAS(trsm, stream, left, lower, plain, stored, s.m, s.n, &one<T>, a.data, s.m, b, s.m);
  });
}

template <class T>
Measurement batched_solve(Sizes sizes) {
  const Ints s = ints(sizes);
  const Dense<T> a(s.m, sizes.m * s.batches, Entries::triangular);
  std::map<T*, Vector<T*>> arrays;
  const auto pointers = [&](T* first, int64_t stride) {
    if (!arrays.contains(first)) {
      std::vector<T*> all(s.batches);
      for (int i = 0; i < s.batches; ++i) all[i] = first + i * stride;
      arrays.emplace(first, all);
    }
    return arrays.at(first).data();
  };
  const auto ours = [&](cudaStream_t stream, T* b) {
    return blas::trsm_batched(stream, left, lower, plain, stored, s.m, s.n, 1, pointers(a.data, s.m * s.m), s.m,
                              pointers(b, s.m * s.n), s.m, s.batches);
  };
  return compare(Dense<T>(s.m, sizes.n * s.batches), ours, [&](cudaStream_t stream, T* b) {
    CUBLAS(trsmBatched, stream, left, lower, plain, stored, s.m, s.n, &one<T>, pointers(a.data, s.m * s.m), s.m,
           pointers(b, s.m * s.n), s.m, s.batches);
  });
}

// For a complex type this times HEMM.
template <class T>
Measurement symm(Sizes sizes) {
  const Ints s = ints(sizes);
  const Dense<T> a(s.m, s.m);
  const Dense<T> b(s.m, s.n);
  return compare(
      Dense<T>(s.m, s.n),
      [&](cudaStream_t stream, T* c) {
        return blas::hemm(stream, left, lower, s.m, s.n, 1, a.data, s.m, b.data, s.m, 0, c, s.m);
      },
      [&](cudaStream_t stream, T* c) {
        if constexpr (parts_of<T> == 2) {
          CUBLAS_COMPLEX(hemm, stream, left, lower, s.m, s.n, &one<T>, a.data, s.m, b.data, s.m, &zero<T>, c, s.m);
        } else {
          CUBLAS(symm, stream, left, lower, s.m, s.n, &one<T>, a.data, s.m, b.data, s.m, &zero<T>, c, s.m);
        }
      });
}

Measurement syr2k(Sizes sizes) {
  using T = float;
  const Ints s = ints(sizes);
  const Dense<T> a(s.m, s.k);
  const Dense<T> b(s.m, s.k);
  return compare(
      Dense<T>(s.m, s.m),
      [&](cudaStream_t stream, T* c) {
        return blas::syr2k(stream, lower, plain, s.m, s.k, 1, a.data, s.m, b.data, s.m, 0, c, s.m);
      },
      [&](cudaStream_t stream, T* c) {
        CUBLAS(syr2k, stream, lower, plain, s.m, s.k, &one<T>, a.data, s.m, b.data, s.m, &zero<T>, c, s.m);
      });
}

Measurement trmm(Sizes sizes) {
  using T = float;
  const Ints s = ints(sizes);
  const Dense<T> a(s.m, s.m);
  return compare(
      Dense<T>(s.m, s.n),
      [&](cudaStream_t stream, T* b) {
        return blas::trmm(stream, left, lower, plain, stored, s.m, s.n, 1, a.data, s.m, b, s.m);
      },
      [&](cudaStream_t stream, T* b) {
        CUBLAS(trmm, stream, left, lower, plain, stored, s.m, s.n, &one<T>, a.data, s.m, b, s.m, b, s.m);
      });
}

void require_solver(cusolverStatus_t status) {
  if (status != CUSOLVER_STATUS_SUCCESS) throw std::runtime_error("a cuSOLVER call failed");
}

// A covariance is so ill-conditioned that two stable factors differ by much more than a rounding.
template <class T, Math M, Entries Kind = Entries::definite>
Measurement cholesky(Sizes sizes) {
  static cusolverDnHandle_t handle = nullptr;
  if (handle == nullptr) require_solver(cusolverDnCreate(&handle));
  const int n = ints(sizes).m;
  const Dense<T> a(n, n, Kind);
  int count = 0;
  require_solver(algebra::routine_for<T>(cusolverDnSpotrf_bufferSize, cusolverDnDpotrf_bufferSize, 0, 0)(
      handle, lower, n, a.data, n, &count));
  const Dense<T> workspace(count + 1, 1);
  const Vector<int> info({0});
  const auto theirs = [&](cudaStream_t stream, T* l) {
    require_solver(cusolverDnSetStream(handle, stream));
    require_solver(algebra::routine_for<T>(cusolverDnSpotrf, cusolverDnDpotrf, 0, 0)(
        handle, lower, n, l, n, workspace.data, count, info.data()));
  };
  return compare(
      a, [&](cudaStream_t stream, T* l) { return factor<M>(stream, n, l); }, theirs,
      Kind == Entries::covariance ? 3000 : 300);
}

}  // namespace

std::vector<AlgebraRow> algebra_rows(uint64_t seed) {
  // A size that a routine does not have is 0.
  const auto row = [](const std::string& name, Sizes sizes, double must, Measurement (*measure)(Sizes)) {
    std::string words = "algebra/" + name + " " + std::to_string(sizes.m);
    for (const int64_t size : {sizes.n, sizes.k}) words += size > 0 ? "x" + std::to_string(size) : "";
    return AlgebraRow{{words, Element::f32, "NNN"_form, sizes, must}, measure};
  };
  constexpr Sizes cube{4096, 4096, 4096};
  constexpr Sizes order{16384, 0, 0};
  std::vector<AlgebraRow> rows{
      row("complex float", cube, 1.03, product<cuComplex, Math::native>),
      row("complex double", cube, 0.97, product<cuDoubleComplex, Math::native>),
      row("complex double", {8192, 1, 8192}, 0, product<cuDoubleComplex, Math::native>),
      row("f32 solve", {4096, 4096, 0}, 1.4, solve<float>),
      row("f64 solve", {4096, 4096, 0}, 1.4, solve<double>),
      row("f32 solve", {8192, 8192, 0}, 1.25, solve<float>),
      row("f64 solve", {8192, 8192, 0}, 1.25, solve<double>),
      row("f32 solve", {8192, 128, 0}, 1.5, solve<float>),
      row("f64 solve", {8192, 128, 0}, 1.5, solve<double>),
      row("f32 solve", {512, 16384, 0}, 1.5, solve<float>),
      row("f64 solve", {512, 16384, 0}, 1.5, solve<double>),
      row("complex float solve", {4096, 4096, 0}, 0, solve<cuComplex>),
      row("complex double solve", {4096, 4096, 0}, 0, solve<cuDoubleComplex>),
      row("100000 f32 solves", {16, 16, 0, 100000}, 1.0, batched_solve<float>),
      row("f32 SYMM", {4096, 4096, 0}, 1.1, symm<float>),
      row("f32 SYMM", {8192, 16, 0}, 0, symm<float>),
      row("f32 SYR2K", {4096, 0, 4096}, 1.1, syr2k),
      row("f32 TRMM in place", {4096, 4096, 0}, 1.1, trmm),
      row("f32 Cholesky", order, 1.15, cholesky<float, Math::native>),
      row("f64 Cholesky", order, 1.0, cholesky<double, Math::native>),
      row("emulated complex float", cube, 3.4, product<cuComplex, Math::emulated>),
      row("emulated complex double", cube, 2.1, product<cuDoubleComplex, Math::emulated>),
      row("emulated complex double", {8192, 8192, 8192}, 2.3, product<cuDoubleComplex, Math::emulated>),
      row("emulated f32 solve", {8192, 8192, 0}, 2.6, solve<float, Math::emulated>),
      row("emulated f32 Cholesky", order, 2.0, cholesky<float, Math::emulated>),
      row("emulated f32 Cholesky of a covariance", order, 1.3, cholesky<float, Math::emulated, Entries::covariance>),
  };
  const auto add_small = [&]<class T>(const std::string& type, T /*element*/) {
    for (const int order : {4096, 16384}) rows.push_back(row(type + " solve", {order, 1, 0}, 0.95, solve<T>));
    rows.push_back(row("200000 " + type + " solves", {3, 3, 0, 200000}, 0.95, batched_solve<T>));
    if constexpr (parts_of<T> == 2) {
      for (const Sizes sizes : {Sizes{1, 1, 4000000}, {4096, 4096, 1}, {512, 512, 512}})
        rows.push_back(row(type, sizes, 0.95, product<T, Math::native>));
      rows.push_back(row(type + " HEMM", {20000, 3, 0}, 0.95, symm<T>));
    }
  };
  add_small("f32", 0.0F);
  add_small("f64", 0.0);
  add_small("complex float", cuComplex{});
  add_small("complex double", cuDoubleComplex{});
  Random random(seed);
  std::vector<AlgebraRow> all;
  for (const AlgebraRow& fixed : rows) {
    all.push_back(fixed);
    if (fixed.workload.must == 0) continue;
    for (const Workload& neighbour : neighbours_of(fixed.workload, random)) all.push_back({neighbour, fixed.measure});
  }
  return all;
}

}  // namespace bench
