/* The C interface of libtilegemm.so, in C99. docs/runtime.md is the manual.

   A struct that begins with `size` may grow at its end, and a new member that is zero changes nothing. So begin with
   the function that makes one, and then set members. Any thread may call any function. */
#ifndef TILEGEMM_TILEGEMM_H
#define TILEGEMM_TILEGEMM_H

/* NOLINTBEGIN(modernize-*, readability-identifier-naming, performance-enum-size): this is C */
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#ifdef __cplusplus
extern "C" {
#endif

enum tilegemm_status_code {
  TILEGEMM_OK,
  TILEGEMM_INVALID_ARGUMENT,
  TILEGEMM_UNSUPPORTED,
  TILEGEMM_WORKSPACE_TOO_SMALL,
  TILEGEMM_OUT_OF_MEMORY,
  TILEGEMM_CUDA_ERROR,
  TILEGEMM_NCCL_ERROR,
  TILEGEMM_COMPILE_ERROR
};

typedef struct tilegemm_status {
  int32_t code;
  int32_t cuda_error;
  char message[248];
} tilegemm_status;

enum tilegemm_type {
  TILEGEMM_NONE, /* of a C that is discarded */
  TILEGEMM_F16,
  TILEGEMM_BF16,
  TILEGEMM_F32,
  TILEGEMM_F64,
  TILEGEMM_C32, /* two floats */
  TILEGEMM_C64,
  TILEGEMM_E4M3,
  TILEGEMM_E5M2,
  TILEGEMM_E8M0,
  TILEGEMM_S8,
  TILEGEMM_U4,
  TILEGEMM_S4,
  TILEGEMM_E2M1,
  TILEGEMM_S32,
  TILEGEMM_S64
};

enum tilegemm_layout { TILEGEMM_ROW_MAJOR, TILEGEMM_COL_MAJOR };
enum tilegemm_structure { TILEGEMM_DENSE, TILEGEMM_LOWER, TILEGEMM_UPPER };
enum tilegemm_mask_option { TILEGEMM_NO_MASK_OPTION, TILEGEMM_UNIT_DIAGONAL, TILEGEMM_ZERO_REST, TILEGEMM_MIRROR_REST };

enum tilegemm_matrix_flag {
  TILEGEMM_CONJUGATED = 1,
  TILEGEMM_SYMMETRIC = 2, /* `structure` is the half that is stored */
  TILEGEMM_HERMITIAN = 4,
  TILEGEMM_POINTER_ARRAY = 8,     /* `data` is an array in device memory of a pointer for each batch */
  TILEGEMM_INDEXES_COLS = 16,     /* `group_ends` and `index` are of its columns, and not of its rows */
  TILEGEMM_AUTOSCALED = 32,       /* as an output it has its scales computed and written */
  TILEGEMM_BOTH_WAYS = 64,        /* of A: the product is A * B + transpose(A * B) */
  TILEGEMM_PREPARED_ALONG_K = 128 /* tilegemm_prepare sets this */
};

/* As the side of a scale's block: the whole side of the matrix. */
#define TILEGEMM_WHOLE INT32_MAX

/* An array in device memory, of TILEGEMM_S32 or TILEGEMM_S64. With TILEGEMM_NONE there is none. */
typedef struct tilegemm_integers {
  const void* data;
  int64_t count;
  int64_t type;
} tilegemm_integers;

/* Sizes and strides count elements. */
typedef struct tilegemm_matrix {
  size_t size;
  const void* data;
  int32_t type;
  int32_t layout;
  int64_t rows; /* in memory, even if an index gathers more or fewer */
  int64_t cols;
  int64_t ld;
  int64_t batch_count;
  int64_t batch_stride;
  int64_t offset; /* from each pointer of a pointer array to its matrix */
  int32_t structure;
  int32_t mask_option;
  uint64_t flags;
  tilegemm_integers group_ends;
  tilegemm_integers index;
  const struct tilegemm_matrix* scales; /* one for each block of block_rows x block_cols */
  const struct tilegemm_matrix* zeros;
  int32_t block_rows;
  int32_t block_cols;
  const struct tilegemm_matrix* odd; /* of an interleaved B: its odd columns, and this matrix has the even ones */
  void* prepared;                    /* tilegemm_prepare sets this. Clear it if any other member changes */
} tilegemm_matrix;

static inline tilegemm_matrix tilegemm_matrix_of(int32_t type, int32_t layout, const void* data, int64_t rows,
                                                 int64_t cols, int64_t ld) {
  tilegemm_matrix matrix;
  memset(&matrix, 0, sizeof matrix);
  matrix.size = sizeof matrix;
  matrix.data = data;
  matrix.type = type;
  matrix.layout = layout;
  matrix.rows = rows;
  matrix.cols = cols;
  matrix.ld = ld;
  matrix.batch_count = 1;
  return matrix;
}

enum tilegemm_link_kind {
  TILEGEMM_RELU = 1,
  TILEGEMM_CLAMP, /* to low...high */
  TILEGEMM_GELU,
  TILEGEMM_GELU_TANH,
  TILEGEMM_SILU,
  TILEGEMM_ROW_BIAS, /* these four read a vector at `data` */
  TILEGEMM_COL_BIAS,
  TILEGEMM_ROW_SCALE,
  TILEGEMM_COL_SCALE,
  TILEGEMM_SCALE,      /* x * *data */
  TILEGEMM_ADD,        /* x + scale * matrix */
  TILEGEMM_SCALED_ADD, /* x + *data * scale * matrix */
  TILEGEMM_STORE,      /* to `matrix` */
  TILEGEMM_SWIGLU,
  TILEGEMM_GEGLU,
  TILEGEMM_REDUCE_ROWS, /* these three write the results of `op` to `data` */
  TILEGEMM_REDUCE_COLS,
  TILEGEMM_REDUCE_ALL,
  TILEGEMM_SOURCE, /* these three run a functor that is given as source text */
  TILEGEMM_SOURCE_COMBINE_PAIRS,
  TILEGEMM_SOURCE_MAP_PAIRS
};

enum tilegemm_reduction_op {
  TILEGEMM_SUM,
  TILEGEMM_SUM_OF_SQUARES,
  TILEGEMM_MAX,
  TILEGEMM_ABS_MAX,
  TILEGEMM_ARG_MIN,
  TILEGEMM_ARG_MAX,
  TILEGEMM_LOG_SUM_EXP
};

/* As a reduction's batch_stride: each batch's results follow the last's. */
#define TILEGEMM_PACKED_RESULTS INT64_MIN

/* One step of an epilogue. Its kind says which members count. */
typedef struct tilegemm_link {
  size_t size;
  int32_t kind;
  int32_t type;     /* of `data` */
  const void* data; /* in device memory */
  int64_t batch_stride;
  int32_t op;
  int32_t conjugates_data; /* of TILEGEMM_SCALE and TILEGEMM_SCALED_ADD */
  const tilegemm_matrix* matrix;
  double scale;
  double scale_imag;
  double low;
  double high;
  const char* source;  /* CUDA C++ that defines a struct */
  const char* name;    /* of that struct */
  const void* functor; /* in host memory: the bytes of its members, if it has any */
  size_t functor_bytes;
} tilegemm_link;

static inline tilegemm_link tilegemm_link_of(int32_t kind) {
  tilegemm_link link;
  memset(&link, 0, sizeof link);
  link.size = sizeof link;
  link.kind = kind;
  link.scale = 1;
  if (kind >= TILEGEMM_REDUCE_ROWS && kind <= TILEGEMM_REDUCE_ALL) link.batch_stride = TILEGEMM_PACKED_RESULTS;
  return link;
}

enum tilegemm_math { TILEGEMM_NATIVE, TILEGEMM_TF32, TILEGEMM_EMULATED, TILEGEMM_FP8_FAST_SUM };
enum tilegemm_engine { TILEGEMM_SIMT, TILEGEMM_MMA, TILEGEMM_WGMMA, TILEGEMM_SMALL_K, TILEGEMM_PANEL, TILEGEMM_GEMV };

/* The fields of tilegemm::Policy. A number left at 0 is the engine's choice. */
typedef struct tilegemm_policy {
  size_t size;
  int32_t engine, math;
  int32_t block_m, block_n, block_k;
  int32_t threads_m, threads_n;
  int32_t vector, stages;
  int32_t cluster_m, cluster_n;
  int32_t split_k, split_tiles;
  int32_t pack_a, pack_b;
  int32_t cluster_k, ping_pong, lean;
  int32_t split_a_in_registers, split_b_in_registers;
} tilegemm_policy;

static inline tilegemm_policy tilegemm_policy_of(int32_t engine) {
  tilegemm_policy policy;
  memset(&policy, 0, sizeof policy);
  policy.size = sizeof policy;
  policy.engine = engine;
  return policy;
}

/* Gives scratch memory in place of the library's pool. The call's own thread asks it, before the call returns. */
typedef struct tilegemm_allocator {
  /* Device memory that the call's stream may use from now on, or null if there is no room: the call then tries less. */
  void* (*allocate)(void* context, size_t bytes);
  /* The work that uses the memory has been enqueued, but may not have run. */
  void (*release)(void* context, void* memory);
  void* context;
} tilegemm_allocator;

/* A null pointer to these stands for the defaults. */
typedef struct tilegemm_options {
  size_t size;
  double alpha, alpha_imag;
  double beta, beta_imag;
  void* stream; /* a cudaStream_t or CUstream. Null is the legacy default stream */
  void* workspace;
  int64_t workspace_bytes;
  int32_t has_workspace; /* even one of no bytes. Without one, scratch memory comes from the library's pool */
  int32_t max_sms;
  void* fallback;             /* a tilegemm::FallbackCounts in device memory */
  const tilegemm_link* links; /* the epilogue, from left to right */
  int32_t link_count;
  int32_t math;
  const tilegemm_policy* policy;       /* in place of automatic choice and of `math` */
  const tilegemm_allocator* allocator; /* used if there is no workspace */
  int32_t batch_invariant;
} tilegemm_options;

static inline tilegemm_options tilegemm_default_options(void) {
  tilegemm_options options;
  memset(&options, 0, sizeof options);
  options.size = sizeof options;
  options.alpha = 1;
  return options;
}

typedef struct tilegemm_plan {
  size_t size;
  size_t workspace_bytes;
  tilegemm_policy* policy; /* if the caller points it at one, that is filled in */
  char description[1280];
  double estimated_clocks; /* of the GPU, by the planner's model; 0 under a policy */
} tilegemm_plan;

static inline tilegemm_plan tilegemm_empty_plan(void) {
  tilegemm_plan plan;
  memset(&plan, 0, sizeof plan);
  plan.size = sizeof plan;
  return plan;
}

/* One member of a list: C = alpha * A * B + beta * C, where C is m x n. */
typedef struct tilegemm_product {
  size_t size;
  int64_t m, n, k;
  const void* a;
  const void* b;
  void* c;
  int64_t lda, ldb, ldc;
  int32_t a_layout, b_layout, c_layout;
  int32_t has_pointer_arrays; /* a, b and c are arrays in device memory of a pointer for each batch */
  int64_t batch_count;        /* without them it must be 1 */
  double alpha, beta;
} tilegemm_product;

/* Of row-major matrices with no padding. */
static inline tilegemm_product tilegemm_product_of(int64_t m, int64_t n, int64_t k, const void* a, const void* b,
                                                   void* c) {
  tilegemm_product product;
  memset(&product, 0, sizeof product);
  product.size = sizeof product;
  product.m = m;
  product.n = product.ldb = product.ldc = n;
  product.k = product.lda = k;
  product.a = a;
  product.b = b;
  product.c = c;
  product.batch_count = 1;
  product.alpha = 1;
  return product;
}

enum tilegemm_operand { TILEGEMM_A, TILEGEMM_B };

enum tilegemm_entry_change {
  TILEGEMM_KEEP_REAL_PART,
  TILEGEMM_SCALE_ENTRIES, /* by *factor; a zero keeps even NaN out of the result */
  TILEGEMM_CLEAR_IF_ZERO  /* only that last part of scaling */
};

/* The library's, as 10000 * major + 100 * minor + patch. */
int32_t tilegemm_version(void);

/* Enqueues C = epilogue(alpha * A * B + beta * C). */
tilegemm_status tilegemm_gemm(const tilegemm_matrix* a, const tilegemm_matrix* b, const tilegemm_matrix* c,
                              const tilegemm_options* options);

/* What that would do. It launches nothing, and the pointers to device memory may be null. */
tilegemm_status tilegemm_plan_gemm(const tilegemm_matrix* a, const tilegemm_matrix* b, const tilegemm_matrix* c,
                                   const tilegemm_options* options, tilegemm_plan* plan);

/* Puts in the cache every kernel that a product of such types could run, whatever its sizes, on a GPU of this compute
   capability (90 for 9.0). It needs no GPU. */
tilegemm_status tilegemm_precompile(const tilegemm_matrix* a, const tilegemm_matrix* b, const tilegemm_matrix* c,
                                    const tilegemm_options* options, int32_t capability);

/* Enqueues products that have only their types in common, in few launches. No C may share memory with another matrix of
   the list. */
tilegemm_status tilegemm_gemm_list(const tilegemm_product* products, int64_t count, int32_t input_type,
                                   int32_t output_type, const tilegemm_options* options);

/* B becomes X in A * X = alpha * B, for a triangular A. */
tilegemm_status tilegemm_solve(const tilegemm_matrix* a, const tilegemm_matrix* b, const tilegemm_options* options);

/* B becomes alpha * A * B. */
tilegemm_status tilegemm_multiply_in_place(const tilegemm_matrix* a, const tilegemm_matrix* b,
                                           const tilegemm_options* options);

/* For either of those: the plan of its product that needs the largest workspace. */
tilegemm_status tilegemm_plan_solve(const tilegemm_matrix* a, const tilegemm_matrix* b, const tilegemm_options* options,
                                    tilegemm_plan* plan);

/* Rounds x to the codes of `to`. */
tilegemm_status tilegemm_quantize(const tilegemm_matrix* x, const tilegemm_matrix* to, const tilegemm_options* options);

/* The memory that tilegemm_prepare needs, at any address. */
tilegemm_status tilegemm_prepared_bytes(int32_t operand, const tilegemm_matrix* input, int32_t math, size_t* bytes);

/* Enqueues the pass that the options' math makes over an input before each product, into the options' workspace, and
   notes that in `input`. Products of it then skip the pass, and need that memory and the entries to stay as they are.
 */
tilegemm_status tilegemm_prepare(int32_t operand, tilegemm_matrix* input, const tilegemm_options* options);

/* For what BLAS asks beside its products. `factor` is in device memory, and has the matrix's type. */
tilegemm_status tilegemm_change_entries(const tilegemm_matrix* matrix, int32_t change, const void* factor,
                                        const tilegemm_options* options);

/* Sets to zero what lies past the last group of a matrix whose grouped lines are contiguous. */
tilegemm_status tilegemm_clear_past_groups(const tilegemm_matrix* matrix, const tilegemm_options* options);

/* Returns idle scratch memory to the driver. Synchronise first. */
tilegemm_status tilegemm_release_scratch(void);

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*, readability-identifier-naming, performance-enum-size) */

#endif
