// cuBLAS's level-3 routines. A macro for each list of parameters makes it for every type, with 32-bit and 64-bit sizes.
#include "handles.hpp"
#include "real.hpp"
#include "routines.hpp"
#include "serve.hpp"

namespace drop_in {
namespace {

template <class T>
constexpr int32_t type_for = std::is_same_v<T, __half>      ? TILEGEMM_F16
                             : std::is_same_v<T, float>     ? TILEGEMM_F32
                             : std::is_same_v<T, double>    ? TILEGEMM_F64
                             : std::is_same_v<T, cuComplex> ? TILEGEMM_C32
                                                            : TILEGEMM_C64;

template <class T>
Given given(const T* matrix, int64_t ld, int64_t stride = 0) {
  return {matrix, type_for<T>, ld, stride};
}

template <class T>
Given given(T* const* matrices, int64_t ld) {
  return {static_cast<const void*>(matrices), type_for<std::remove_const_t<T>>, ld, 0, true};
}

// A grouped routine's arrays, each with an entry for each group.
template <class I>
struct Groups {
  const cublasOperation_t* op_a;
  const cublasOperation_t* op_b;
  const I* m;
  const I* n;
  const I* k;
  const void* alphas;
  const I* lda;
  const I* ldb;
  const void* betas;
  const I* ldc;
  I count;
  const I* sizes;
};

struct HandleCall : Call {
  HandleCall(cublasHandle_t handle, int32_t input_type) : has_device_factors(read_handle(*this, handle, input_type)) {}

  template <class T>
  Factor factor(const T* pointer) {
    return factor_at(*this, pointer, type_for<T>, has_device_factors);
  }

  // For the routines whose types are arguments. From Ampere on, cuBLAS takes any of its algorithms for the default.
  void add_gemm_ex(cublasOperation_t op_a, cublasOperation_t op_b, Sizes sizes, const void* alpha, Given a, Given b,
                   const void* beta, Given c, int compute, int algorithm = CUBLAS_GEMM_DEFAULT) {
    require((algorithm >= CUBLAS_GEMM_DEFAULT && algorithm <= CUBLAS_GEMM_ALGO23) ||
            (algorithm >= CUBLAS_GEMM_DEFAULT_TENSOR_OP && algorithm <= CUBLAS_GEMM_ALGO15_TENSOR_OP));
    const int32_t type = factor_type_for(*this, compute, a.type, b.type, c.type);
    add_gemm(*this, op_a, op_b, sizes, factor_at(*this, alpha, type, has_device_factors), a, b,
             factor_at(*this, beta, type, has_device_factors), c);
  }

  // All but the matrices' pointers are on the host, so cuBLAS takes no factors on the device here.
  template <class I>
  void add_groups(const Groups<I>& groups, Given a, Given b, Given c, int compute) {
    const auto& [op_a, op_b, m, n, k, alphas, lda, ldb, betas, ldc, count, sizes] = groups;
    const int32_t type = factor_type_for(*this, compute, a.type, b.type, c.type);
    require(!has_device_factors && !is_complex(a.type) && count > 0);
    for (const void* array : std::initializer_list<const void*>{op_a, op_b, m, n, k, alphas, lda, ldb, betas, ldc,
                                                                sizes, a.data, b.data, c.data})
      require(array != nullptr);
    if (verdict != Verdict::served) return;
    list.input_type = a.type;
    list.output_type = c.type;
    list.products.reserve(count);
    for (int64_t i = 0, first = 0; i < count && verdict == Verdict::served; first += sizes[i++]) {
      const auto of_group = [&](Given x, int64_t ld) {
        return Given{static_cast<const void*>(static_cast<const void* const*>(x.data) + first), x.type, ld};
      };
      const auto factor = [&](const void* all) {
        return number_at(static_cast<const char*>(all) + i * bytes_of(type), type).real();
      };
      add_to_list(*this, op_a[i], op_b[i], {m[i], n[i], k[i], sizes[i]}, factor(alphas), of_group(a, lda[i]),
                  of_group(b, ldb[i]), factor(betas), of_group(c, ldc[i]));
    }
  }

  bool has_device_factors;
};

using Op = cublasOperation_t;
using Side = cublasSideMode_t;
using Fill = cublasFillMode_t;
using Diagonal = cublasDiagType_t;
using Type = cudaDataType;
using Stride = long long;

}  // namespace
}  // namespace drop_in

using namespace drop_in;

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and lists
#define LIST(...) __VA_ARGS__

// `description` is a statement that adds the routine's steps to `call`. The cast fails unless the parameters are
// cuBLAS's.
#define SIZED_ENTRY(name, terms, input_type, parameters, arguments, description)                               \
  DROP_IN_ENTRY(DROP_IN_CUBLAS, name)(cublasHandle_t handle, LIST parameters) {                                \
    using Function = cublasStatus_t(cublasHandle_t, LIST parameters);                                          \
    static_assert(requires { static_cast<Function*>(name); });                                                 \
    const auto pass_on = [&] { return DROP_IN_REAL(DROP_IN_CUBLAS, Function, name, handle, LIST arguments); }; \
    if (passes_unread(terms)) return pass_on();                                                                \
    HandleCall call(handle, input_type);                                                                       \
    description;                                                                                               \
    return serve_or_pass_on(#name, call, pass_on);                                                             \
  }

#define ENTRY(name, ...) SIZED_ENTRY(name, INFINITY, __VA_ARGS__)

#define GEMM(name, I, T)                                                                                               \
  SIZED_ENTRY(                                                                                                         \
      name, terms_of({m, n, k}), type_for<T>,                                                                          \
      (Op ta, Op tb, I m, I n, I k, const T* alpha, const T* a, I lda, const T* b, I ldb, const T* beta, T* c, I ldc), \
      (ta, tb, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc),                                                          \
      add_gemm(call, ta, tb, {m, n, k}, call.factor(alpha), given(a, lda), given(b, ldb), call.factor(beta),           \
               given(c, ldc)))

#define GEMM_STRIDED(name, I, T)                                                                                 \
  SIZED_ENTRY(name, terms_of({m, n, k, count}), type_for<T>,                                                     \
              (Op ta, Op tb, I m, I n, I k, const T* alpha, const T* a, I lda, Stride sa, const T* b, I ldb,     \
               Stride sb, const T* beta, T* c, I ldc, Stride sc, I count),                                       \
              (ta, tb, m, n, k, alpha, a, lda, sa, b, ldb, sb, beta, c, ldc, sc, count),                         \
              add_gemm(call, ta, tb, {m, n, k, count}, call.factor(alpha), given(a, lda, sa), given(b, ldb, sb), \
                       call.factor(beta), given(c, ldc, sc)))

#define GEMM_BATCHED(name, I, T)                                                                                \
  SIZED_ENTRY(name, terms_of({m, n, k, count}), type_for<T>,                                                    \
              (Op ta, Op tb, I m, I n, I k, const T* alpha, const T* const* a, I lda, const T* const* b, I ldb, \
               const T* beta, T* const* c, I ldc, I count),                                                     \
              (ta, tb, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc, count),                                    \
              add_gemm(call, ta, tb, {m, n, k, count}, call.factor(alpha), given(a, lda), given(b, ldb),        \
                       call.factor(beta), given(c, ldc)))

// T is that of the factors, and says whether the matrices are complex.
#define GEMM_TYPED_EX(name, I, T)                                                                                  \
  SIZED_ENTRY(name, terms_of({m, n, k}), type_of(at),                                                              \
              (Op ta, Op tb, I m, I n, I k, const T* alpha, const void* a, Type at, I lda, const void* b, Type bt, \
               I ldb, const T* beta, void* c, Type ct, I ldc),                                                     \
              (ta, tb, m, n, k, alpha, a, at, lda, b, bt, ldb, beta, c, ct, ldc),                                  \
              (call.require(is_complex(type_of(at)) == is_complex(type_for<T>)),                                   \
               call.add_gemm_ex(ta, tb, {m, n, k}, alpha, {a, type_of(at), lda}, {b, type_of(bt), ldb}, beta,      \
                                {c, type_of(ct), ldc}, CUBLAS_COMPUTE_32F)))

#define GEMM_EX(name, I, T)                                                                                         \
  SIZED_ENTRY(name, terms_of({m, n, k}), type_of(at),                                                               \
              (Op ta, Op tb, I m, I n, I k, const T* alpha, const T* a, Type at, I lda, const T* b, Type bt, I ldb, \
               const T* beta, T* c, Type ct, I ldc, cublasComputeType_t compute, cublasGemmAlgo_t algorithm),       \
              (ta, tb, m, n, k, alpha, a, at, lda, b, bt, ldb, beta, c, ct, ldc, compute, algorithm),               \
              call.add_gemm_ex(ta, tb, {m, n, k}, alpha, {a, type_of(at), lda}, {b, type_of(bt), ldb}, beta,        \
                               {c, type_of(ct), ldc}, compute, algorithm))

#define GEMM_STRIDED_EX(name, I, T)                                                                                    \
  SIZED_ENTRY(                                                                                                         \
      name, terms_of({m, n, k, count}), type_of(at),                                                                   \
      (Op ta, Op tb, I m, I n, I k, const T* alpha, const T* a, Type at, I lda, Stride sa, const T* b, Type bt, I ldb, \
       Stride sb, const T* beta, T* c, Type ct, I ldc, Stride sc, I count, cublasComputeType_t compute,                \
       cublasGemmAlgo_t algorithm),                                                                                    \
      (ta, tb, m, n, k, alpha, a, at, lda, sa, b, bt, ldb, sb, beta, c, ct, ldc, sc, count, compute, algorithm),       \
      call.add_gemm_ex(ta, tb, {m, n, k, count}, alpha, {a, type_of(at), lda, sa}, {b, type_of(bt), ldb, sb}, beta,    \
                       {c, type_of(ct), ldc, sc}, compute, algorithm))

#define GEMM_BATCHED_EX(name, I, T)                                                                                    \
  SIZED_ENTRY(name, terms_of({m, n, k, count}), type_of(at),                                                           \
              (Op ta, Op tb, I m, I n, I k, const T* alpha, const T* const* a, Type at, I lda, const T* const* b,      \
               Type bt, I ldb, const T* beta, T* const* c, Type ct, I ldc, I count, cublasComputeType_t compute,       \
               cublasGemmAlgo_t algorithm),                                                                            \
              (ta, tb, m, n, k, alpha, a, at, lda, b, bt, ldb, beta, c, ct, ldc, count, compute, algorithm),           \
              call.add_gemm_ex(ta, tb, {m, n, k, count}, alpha, {static_cast<const T*>(a), type_of(at), lda, 0, true}, \
                               {static_cast<const T*>(b), type_of(bt), ldb, 0, true}, beta,                            \
                               {static_cast<const T*>(c), type_of(ct), ldc, 0, true}, compute, algorithm))

#define GEMM_GROUPED(name, I, T)                                                                                  \
  ENTRY(name, type_for<T>,                                                                                        \
        (const Op* ta, const Op* tb, const I* m, const I* n, const I* k, const T* alpha, const T* const* a,       \
         const I* lda, const T* const* b, const I* ldb, const T* beta, T* const* c, const I* ldc, I count,        \
         const I* sizes),                                                                                         \
        (ta, tb, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc, count, sizes),                                     \
        call.add_groups<I>({ta, tb, m, n, k, alpha, lda, ldb, beta, ldc, count, sizes}, given(a, 0), given(b, 0), \
                           given(c, 0), sizeof(T) == 4 ? CUBLAS_COMPUTE_32F : CUBLAS_COMPUTE_64F))

#define GEMM_GROUPED_EX(name, I, T)                                                                                  \
  ENTRY(name, type_of(at),                                                                                           \
        (const Op* ta, const Op* tb, const I* m, const I* n, const I* k, const T* alpha, const T* const* a, Type at, \
         const I* lda, const T* const* b, Type bt, const I* ldb, const T* beta, T* const* c, Type ct, const I* ldc,  \
         I count, const I* sizes, cublasComputeType_t compute),                                                      \
        (ta, tb, m, n, k, alpha, a, at, lda, b, bt, ldb, beta, c, ct, ldc, count, sizes, compute),                   \
        call.add_groups<I>({ta, tb, m, n, k, alpha, lda, ldb, beta, ldc, count, sizes},                              \
                           {static_cast<const T*>(a), type_of(at), 0}, {static_cast<const T*>(b), type_of(bt), 0},   \
                           {static_cast<const T*>(c), type_of(ct), 0}, compute))

#define SYMM(name, I, T, hermitian)                                                                                 \
  ENTRY(name, type_for<T>,                                                                                          \
        (Side side, Fill fill, I m, I n, const T* alpha, const T* a, I lda, const T* b, I ldb, const T* beta, T* c, \
         I ldc),                                                                                                    \
        (side, fill, m, n, alpha, a, lda, b, ldb, beta, c, ldc),                                                    \
        add_symm(call, hermitian, side, fill, {m, n}, call.factor(alpha), given(a, lda), given(b, ldb),             \
                 call.factor(beta), given(c, ldc)))

#define SYRK(name, I, T, Scale, update)                                                                         \
  ENTRY(name, type_for<T>,                                                                                      \
        (Fill fill, Op op, I n, I k, const Scale* alpha, const T* a, I lda, const Scale* beta, T* c, I ldc),    \
        (fill, op, n, k, alpha, a, lda, beta, c, ldc),                                                          \
        add_update(call, Update::update, fill, op, {n, n, k}, call.factor(alpha), given(a, lda), given(a, lda), \
                   call.factor(beta), given(c, ldc)))

#define SYR2K(name, I, T, Beta, update)                                                                            \
  ENTRY(name, type_for<T>,                                                                                         \
        (Fill fill, Op op, I n, I k, const T* alpha, const T* a, I lda, const T* b, I ldb, const Beta* beta, T* c, \
         I ldc),                                                                                                   \
        (fill, op, n, k, alpha, a, lda, b, ldb, beta, c, ldc),                                                     \
        add_update(call, Update::update, fill, op, {n, n, k}, call.factor(alpha), given(a, lda), given(b, ldb),    \
                   call.factor(beta), given(c, ldc)))

#define TRMM(name, I, T)                                                                                          \
  ENTRY(name, type_for<T>,                                                                                        \
        (Side side, Fill fill, Op op, Diagonal diagonal, I m, I n, const T* alpha, const T* a, I lda, const T* b, \
         I ldb, T* c, I ldc),                                                                                     \
        (side, fill, op, diagonal, m, n, alpha, a, lda, b, ldb, c, ldc),                                          \
        add_trmm(call, {side, fill, op, diagonal, given(a, lda)}, {m, n}, call.factor(alpha), given(b, ldb),      \
                 given(c, ldc)))

#define TRSM(name, I, T)                                                                                            \
  ENTRY(name, type_for<T>,                                                                                          \
        (Side side, Fill fill, Op op, Diagonal diagonal, I m, I n, const T* alpha, const T* a, I lda, T* b, I ldb), \
        (side, fill, op, diagonal, m, n, alpha, a, lda, b, ldb),                                                    \
        add_trsm(call, {side, fill, op, diagonal, given(a, lda)}, {m, n}, call.factor(alpha), given(b, ldb)))

#define TRSM_BATCHED(name, I, T)                                                                           \
  ENTRY(                                                                                                   \
      name, type_for<T>,                                                                                   \
      (Side side, Fill fill, Op op, Diagonal diagonal, I m, I n, const T* alpha, const T* const* a, I lda, \
       T* const* b, I ldb, I count),                                                                       \
      (side, fill, op, diagonal, m, n, alpha, a, lda, b, ldb, count),                                      \
      add_trsm(call, {side, fill, op, diagonal, given(a, lda)}, {m, n, 0, count}, call.factor(alpha), given(b, ldb)))

#define BOTH_SIZES(form, name, ...) form(name, int, __VA_ARGS__) form(name##_64, int64_t, __VA_ARGS__)

#define BATCHES(letter, T)                                        \
  BOTH_SIZES(GEMM_STRIDED, cublas##letter##gemmStridedBatched, T) \
  BOTH_SIZES(GEMM_BATCHED, cublas##letter##gemmBatched, T)

#define LEVEL_3(letter, T)                                               \
  BATCHES(letter, T)                                                     \
  BOTH_SIZES(GEMM, cublas##letter##gemm_v2, T)                           \
  BOTH_SIZES(SYMM, cublas##letter##symm_v2, T, false)                    \
  BOTH_SIZES(SYRK, cublas##letter##syrk_v2, T, T, symmetric)             \
  BOTH_SIZES(SYR2K, cublas##letter##syrkx, T, T, symmetric)              \
  BOTH_SIZES(SYR2K, cublas##letter##syr2k_v2, T, T, symmetric_both_ways) \
  BOTH_SIZES(TRMM, cublas##letter##trmm_v2, T)                           \
  BOTH_SIZES(TRSM, cublas##letter##trsm_v2, T)                           \
  BOTH_SIZES(TRSM_BATCHED, cublas##letter##trsmBatched, T)

#define HERMITIAN(letter, T, Real)                              \
  BOTH_SIZES(SYMM, cublas##letter##hemm_v2, T, true)            \
  BOTH_SIZES(SYRK, cublas##letter##herk_v2, T, Real, hermitian) \
  BOTH_SIZES(SYR2K, cublas##letter##herkx, T, Real, hermitian)  \
  BOTH_SIZES(SYR2K, cublas##letter##her2k_v2, T, Real, hermitian_both_ways)
// NOLINTEND(bugprone-macro-parentheses)

LEVEL_3(S, float)
LEVEL_3(D, double)
LEVEL_3(C, cuComplex)
LEVEL_3(Z, cuDoubleComplex)
HERMITIAN(C, cuComplex, float)
HERMITIAN(Z, cuDoubleComplex, double)
BATCHES(H, __half)
BOTH_SIZES(GEMM, cublasHgemm, __half)
BOTH_SIZES(GEMM_TYPED_EX, cublasSgemmEx, float)
BOTH_SIZES(GEMM_TYPED_EX, cublasCgemmEx, cuComplex)
BOTH_SIZES(GEMM_EX, cublasGemmEx, void)
BOTH_SIZES(GEMM_STRIDED_EX, cublasGemmStridedBatchedEx, void)
BOTH_SIZES(GEMM_BATCHED_EX, cublasGemmBatchedEx, void)
BOTH_SIZES(GEMM_GROUPED, cublasSgemmGroupedBatched, float)
BOTH_SIZES(GEMM_GROUPED, cublasDgemmGroupedBatched, double)
#if CUBLAS_VERSION >= 120500
BOTH_SIZES(GEMM_GROUPED_EX, cublasGemmGroupedBatchedEx, void)
#endif
