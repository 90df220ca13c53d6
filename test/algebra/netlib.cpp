// The Fortran BLAS's level-3 routines on top of tilegemm::blas, or with THROUGH_CUBLAS on top of cuBLAS's interface.
// Preloading it puts Netlib's test programs to work on those: see the script beside this.
#include <cuda_runtime_api.h>

#include <cctype>
#include <complex>
#include <cstdio>
#include <cstdlib>

#ifdef THROUGH_CUBLAS
#include <tilegemm/blas/flags.hpp>

#include "cublas.hpp"
#else
#include <tilegemm/blas.cuh>
#endif

namespace {

namespace blas = tilegemm::blas;
using Flag = const char*;
using Size = const int*;

void require(bool holds, const char* otherwise) {
  if (holds) return;
  std::fprintf(stderr, "FAILED: %s\n", otherwise);
  std::exit(1);
}

bool is(Flag flag, char letter) { return std::toupper(*flag) == letter; }
blas::Op op(Flag flag) { return is(flag, 'N') ? blas::Op::n : is(flag, 'T') ? blas::Op::t : blas::Op::c; }
blas::Side side(Flag flag) { return is(flag, 'L') ? blas::Side::left : blas::Side::right; }
blas::Fill fill(Flag flag) { return is(flag, 'L') ? blas::Fill::lower : blas::Fill::upper; }
blas::Diag diag(Flag flag) { return is(flag, 'U') ? blas::Diag::unit : blas::Diag::non_unit; }

// Inputs are copied back too, so that the programs see any change to them.
class Staging {
 public:
  template <class T>
  T* operator()(T* host, Size ld, int cols) {
    constexpr size_t room = 1 << 20;
    static char* memory = nullptr;
    if (memory == nullptr)
      require(cudaMalloc(reinterpret_cast<void**>(&memory), 3 * room) == cudaSuccess, "no GPU memory");
    Copy& copy = copies_[count_] = {host, memory + count_ * room, sizeof(T) * *ld * cols};
    ++count_;
    require(copy.bytes <= room && cudaMemcpy(copy.device, host, copy.bytes, cudaMemcpyDefault) == cudaSuccess,
            "copying in");
    return static_cast<T*>(copy.device);
  }

  void finish(const tilegemm::Status& status) const {
    require(status.ok(), status.message());
    for (size_t i = 0; i < count_; ++i)
      require(cudaMemcpy(copies_[i].host, copies_[i].device, copies_[i].bytes, cudaMemcpyDefault) == cudaSuccess,
              "copying out");
  }

 private:
  struct Copy {
    void* host;
    void* device;
    size_t bytes;
  };

  Copy copies_[3] = {};
  size_t count_ = 0;
};

#ifdef THROUGH_CUBLAS

// cuBLAS has enums and complex types of its own, and takes factors by their addresses.
template <class Parameter, class Given>
Parameter as(const Given& given) {
  if constexpr (!std::is_pointer_v<Parameter>) {
    return static_cast<Parameter>(given);
  } else if constexpr (std::is_pointer_v<Given>) {
    return reinterpret_cast<Parameter>(given);
  } else {
    const auto* const address = static_cast<const void*>(&given);
    return static_cast<Parameter>(address);
  }
}

template <class... Parameters, class... Given>
tilegemm::Status through(cublasStatus_t (*routine)(cublasHandle_t, Parameters...), const Given&... given) {
  if constexpr (sizeof...(Given) < sizeof...(Parameters)) {
    // cuBLAS's trmm also takes an output, for which this passes B again.
    const std::tuple all(given...);
    return through(routine, given..., std::get<sizeof...(Given) - 2>(all), std::get<sizeof...(Given) - 1>(all));
  } else {
    algebra::call_cublas(routine, nullptr, as<Parameters>(given)...);
    return {};
  }
}

#define CUBLAS_s(name) cublasS##name
#define CUBLAS_d(name) cublasD##name
#define CUBLAS_c(name) cublasC##name
#define CUBLAS_z(name) cublasZ##name
#define CALL(p, name, ...) through(CUBLAS_##p(name), __VA_ARGS__)
#else
#define CALL(p, name, ...) blas::name(nullptr, __VA_ARGS__)
#endif

}  // namespace

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types
#define GEMM(p, T)                                                                                             \
  extern "C" void p##gemm_(Flag ta, Flag tb, Size m, Size n, Size k, T* alpha, T* a, Size lda, T* b, Size ldb, \
                           T* beta, T* c, Size ldc) {                                                          \
    Staging in;                                                                                                \
    in.finish(CALL(p, gemm, op(ta), op(tb), *m, *n, *k, *alpha, in(a, lda, is(ta, 'N') ? *k : *m), *lda,       \
                   in(b, ldb, is(tb, 'N') ? *n : *k), *ldb, *beta, in(c, ldc, *n), *ldc));                     \
  }
#define SYMM(p, name, T)                                                                                              \
  extern "C" void p##name##_(Flag s, Flag u, Size m, Size n, T* alpha, T* a, Size lda, T* b, Size ldb, T* beta, T* c, \
                             Size ldc) {                                                                              \
    Staging in;                                                                                                       \
    in.finish(CALL(p, name, side(s), fill(u), *m, *n, *alpha, in(a, lda, is(s, 'L') ? *m : *n), *lda, in(b, ldb, *n), \
                   *ldb, *beta, in(c, ldc, *n), *ldc));                                                               \
  }
#define SYRK(p, name, T, Factor)                                                                                \
  extern "C" void p##name##_(Flag u, Flag t, Size n, Size k, Factor* alpha, T* a, Size lda, Factor* beta, T* c, \
                             Size ldc) {                                                                        \
    Staging in;                                                                                                 \
    in.finish(CALL(p, name, fill(u), op(t), *n, *k, *alpha, in(a, lda, is(t, 'N') ? *k : *n), *lda, *beta,      \
                   in(c, ldc, *n), *ldc));                                                                      \
  }
#define SYR2K(p, name, T, Beta)                                                                                    \
  extern "C" void p##name##_(Flag u, Flag t, Size n, Size k, T* alpha, T* a, Size lda, T* b, Size ldb, Beta* beta, \
                             T* c, Size ldc) {                                                                     \
    Staging in;                                                                                                    \
    const int cols = is(t, 'N') ? *k : *n;                                                                         \
    in.finish(CALL(p, name, fill(u), op(t), *n, *k, *alpha, in(a, lda, cols), *lda, in(b, ldb, cols), *ldb, *beta, \
                   in(c, ldc, *n), *ldc));                                                                         \
  }
#define TRSM(p, name, T)                                                                                              \
  extern "C" void p##name##_(Flag s, Flag u, Flag t, Flag d, Size m, Size n, T* alpha, T* a, Size lda, T* b,          \
                             Size ldb) {                                                                              \
    Staging in;                                                                                                       \
    in.finish(CALL(p, name, side(s), fill(u), op(t), diag(d), *m, *n, *alpha, in(a, lda, is(s, 'L') ? *m : *n), *lda, \
                   in(b, ldb, *n), *ldb));                                                                            \
  }
#define ROUTINES(p, T) \
  GEMM(p, T) SYMM(p, symm, T) SYRK(p, syrk, T, T) SYR2K(p, syr2k, T, T) TRSM(p, trsm, T) TRSM(p, trmm, T)
#define HERMITIAN(p, T) SYMM(p, hemm, T) SYRK(p, herk, T, T::value_type) SYR2K(p, her2k, T, T::value_type)
// NOLINTEND(bugprone-macro-parentheses)

// NOLINTBEGIN(readability-identifier-naming, misc-use-internal-linkage): Fortran's names
ROUTINES(s, float)
ROUTINES(d, double)
ROUTINES(c, std::complex<float>)
ROUTINES(z, std::complex<double>)
HERMITIAN(c, std::complex<float>)
HERMITIAN(z, std::complex<double>)
// NOLINTEND(readability-identifier-naming, misc-use-internal-linkage)
