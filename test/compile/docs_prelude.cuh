// The names that code in the docs may use without declaring them.
#pragma once

#include <cublas_v2.h>

#include <cstdio>
#include <tilegemm/blas.cuh>
#include <tilegemm/complex.cuh>
#include <tilegemm/device.cuh>
#include <tilegemm/dlpack.hpp>
#include <tilegemm/mdspan.hpp>
#include <tilegemm/narrow.cuh>
#include <tilegemm/nccl.cuh>
#include <tilegemm/solve.cuh>
#include <tilegemm/tilegemm.cuh>
#include <tilegemm/tune.cuh>

namespace tg = tilegemm;
namespace ep = tg::epilogue;  // NOLINT(misc-unused-alias-decls)

inline std::int64_t m, n, k, lda, ldb, ldc;
inline float *pa, *pb, *pc, *bias, *factors;
inline float *a_scales, *b_scales, *zero_points;
inline __nv_fp8_e4m3 *pa8, *pb8;
inline __nv_bfloat16* activations;
inline std::int64_t* indices;
inline int *ends, *tokens, *slots, count;
inline float **pointers_to_a, **pointers_to_c;
inline tg::View<float, tg::Layout::row_major> a, b, c, saved, gate, up;
inline tg::View<cuFloatComplex, tg::Layout::row_major> za, zb, zc;
inline DLTensor tensor;
inline ncclComm_t comm;
inline int ranks, rank;
inline void* memory;
inline tg::FallbackCounts* counts;
inline cudaStream_t stream;
inline tg::Status status;
