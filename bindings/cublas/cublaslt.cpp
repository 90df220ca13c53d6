// cublasLtMatmul. A descriptor may hold attributes that are newer than this file, so each is built again from those
// that are understood, and the call is passed on unless the two have the same bytes.
#include <cstring>

#include "real.hpp"
#include "routines.hpp"
#include "serve.hpp"

namespace drop_in {
namespace {

template <class Opaque>
class Descriptor {
 public:
  // Initialising the copy resets every attribute but leaves the padding, where a program has whatever malloc left.
  Descriptor(Call& call, Opaque* given) : copy(*given), call_(call), given_(given) {}

  // Reads an attribute that making the copy takes.
  template <class T, class Attribute>
  T first(Attribute attribute) {
    auto value = static_cast<T>(0);
    size_t written = 0;
    if constexpr (std::is_same_v<Opaque, cublasLtMatmulDescOpaque_t>) {
      require(REAL_CUBLASLT(cublasLtMatmulDescGetAttribute, given_, attribute, static_cast<void*>(&value), sizeof value,
                            &written));
    } else {
      require(REAL_CUBLASLT(cublasLtMatrixLayoutGetAttribute, given_, attribute, &value, sizeof value, &written));
    }
    return value;
  }

  // Reads another, and sets it in the copy.
  template <class T, class Attribute>
  T next(Attribute attribute) {
    const T value = first<T>(attribute);
    if constexpr (std::is_same_v<Opaque, cublasLtMatmulDescOpaque_t>) {
      require(REAL_CUBLASLT(cublasLtMatmulDescSetAttribute, &copy, attribute, static_cast<const void*>(&value),
                            sizeof value));
    } else {
      require(REAL_CUBLASLT(cublasLtMatrixLayoutSetAttribute, &copy, attribute, &value, sizeof value));
    }
    return value;
  }

  void require(cublasStatus_t status) { call_.require(status == CUBLAS_STATUS_SUCCESS); }
  void require_nothing_else() { call_.require(std::memcmp(given_, &copy, sizeof copy) == 0); }

  Opaque copy;

 private:
  Call& call_;
  Opaque* given_;
};

tilegemm_matrix matrix_of(Call& call, cublasLtMatrixLayout_t given, const void* data) {
  Descriptor layout(call, given);
  const auto type = layout.first<cudaDataType>(CUBLASLT_MATRIX_LAYOUT_TYPE);
  const auto rows = layout.first<int64_t>(CUBLASLT_MATRIX_LAYOUT_ROWS);
  const auto cols = layout.first<int64_t>(CUBLASLT_MATRIX_LAYOUT_COLS);
  const auto ld = layout.first<int64_t>(CUBLASLT_MATRIX_LAYOUT_LD);
  layout.require(
      REAL_CUBLASLT(cublasLtMatrixLayoutInit_internal, &layout.copy, sizeof layout.copy, type, rows, cols, ld));
  const auto order = layout.next<int32_t>(CUBLASLT_MATRIX_LAYOUT_ORDER);
  tilegemm_matrix matrix = tilegemm_matrix_of(
      type_of(type), order == CUBLASLT_ORDER_ROW ? TILEGEMM_ROW_MAJOR : TILEGEMM_COL_MAJOR, data, rows, cols, ld);
  matrix.batch_count = layout.next<int32_t>(CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT);
  const auto stride = layout.next<int64_t>(CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET);
  matrix.batch_stride = matrix.batch_count > 1 ? stride : 0;
  layout.require_nothing_else();
  call.require((order == CUBLASLT_ORDER_ROW || order == CUBLASLT_ORDER_COL) && rows > 0 && cols > 0 &&
               matrix.batch_count > 0);
  return matrix;
}

// A has m x k entries, whether or not it is transposed.
double terms_in(cublasLtMatrixLayout_t a, cublasLtMatrixLayout_t d) {
  const auto read = [](cublasLtMatrixLayout_t layout, cublasLtMatrixLayoutAttribute_t attribute, auto value) {
    size_t written = 0;
    REAL_CUBLASLT(cublasLtMatrixLayoutGetAttribute, layout, attribute, &value, sizeof value, &written);
    return value;
  };
  return terms_of({read(a, CUBLASLT_MATRIX_LAYOUT_ROWS, int64_t{}), read(d, CUBLASLT_MATRIX_LAYOUT_COLS, int64_t{}),
                   read(a, CUBLASLT_MATRIX_LAYOUT_COLS, int64_t{}),
                   read(d, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, int32_t{})});
}

using Operation = Descriptor<cublasLtMatmulDescOpaque_t>;

void read_epilogue(Call& call, Operation& operation, const tilegemm_matrix& d) {
  const auto epilogue = operation.next<uint32_t>(CUBLASLT_MATMUL_DESC_EPILOGUE);
  tilegemm_link bias = tilegemm_link_of(TILEGEMM_ROW_BIAS);
  bias.data = operation.next<const void*>(CUBLASLT_MATMUL_DESC_BIAS_POINTER);
  bias.batch_stride = operation.next<int64_t>(CUBLASLT_MATMUL_DESC_BIAS_BATCH_STRIDE);
  const auto bias_type = operation.next<int32_t>(CUBLASLT_MATMUL_DESC_BIAS_DATA_TYPE);
  bias.type = d.type;
  // Only the epilogues that are not served use this.
  operation.next<const void*>(CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_POINTER);
  if (epilogue == CUBLASLT_EPILOGUE_DEFAULT) return;

  call.require(d.layout == TILEGEMM_COL_MAJOR && !is_complex(d.type));
  if ((epilogue & CUBLASLT_EPILOGUE_BIAS) != 0) {
    call.require(bias.data != nullptr && (bias_type < 0 || type_of(static_cast<cudaDataType>(bias_type)) == d.type));
    call.epilogue.bias = bias;
  }
  const uint32_t activation = epilogue & ~uint32_t{CUBLASLT_EPILOGUE_BIAS};
  call.require(epilogue == CUBLASLT_EPILOGUE_BIAS || activation == CUBLASLT_EPILOGUE_RELU ||
               activation == CUBLASLT_EPILOGUE_GELU);
  // In double, cuBLAS's GELU is another function from the twelfth digit on.
  call.require(activation != CUBLASLT_EPILOGUE_GELU || d.type != TILEGEMM_F64);
  if (activation != 0)
    call.epilogue.activation = activation == CUBLASLT_EPILOGUE_RELU ? TILEGEMM_RELU : TILEGEMM_GELU_TANH;
}

void add_matmul(Call& call, cublasLtMatmulDesc_t given, const void* alpha, const tilegemm_matrix& a,
                const tilegemm_matrix& b, const void* beta, const tilegemm_matrix& c, const tilegemm_matrix& d) {
  Operation operation(call, given);
  const auto compute = operation.first<cublasComputeType_t>(CUBLASLT_MATMUL_DESC_COMPUTE_TYPE);
  const auto scale = operation.first<cudaDataType>(CUBLASLT_MATMUL_DESC_SCALE_TYPE);
  operation.require(
      REAL_CUBLASLT(cublasLtMatmulDescInit_internal, &operation.copy, sizeof operation.copy, compute, scale));
  const int32_t type = factor_type_for(call, compute, a.type, b.type, d.type);
  const auto pointers = operation.next<int32_t>(CUBLASLT_MATMUL_DESC_POINTER_MODE);
  const bool is_on_device = pointers == CUBLASLT_POINTER_MODE_DEVICE;
  call.require(type_of(scale) == type && (is_on_device || pointers == CUBLASLT_POINTER_MODE_HOST));
  call.require(c.type == d.type && c.layout == d.layout && c.rows == d.rows && c.cols == d.cols);
  for (const tilegemm_matrix* input : {&a, &b, &c}) call.require(input->batch_count == d.batch_count);
  call.setting.max_sms = operation.next<int32_t>(CUBLASLT_MATMUL_DESC_SM_COUNT_TARGET);
  read_epilogue(call, operation, d);
  const auto op_a = operation.next<cublasOperation_t>(CUBLASLT_MATMUL_DESC_TRANSA);
  const auto op_b = operation.next<cublasOperation_t>(CUBLASLT_MATMUL_DESC_TRANSB);
  operation.require_nothing_else();
  call.add({Step::Kind::product, with_op(call, op_a, a), with_op(call, op_b, b), d,
            factor_at(call, alpha, type, is_on_device), factor_at(call, beta, type, is_on_device)});
  if (c.data != d.data || c.ld != d.ld || c.batch_stride != d.batch_stride) call.epilogue.addend = c;
}

}  // namespace
}  // namespace drop_in

DROP_IN_ENTRY(DROP_IN_CUBLASLT, cublasLtMatmul)(cublasLtHandle_t handle, cublasLtMatmulDesc_t operation,
                                                const void* alpha, const void* a, cublasLtMatrixLayout_t a_layout,
                                                const void* b, cublasLtMatrixLayout_t b_layout, const void* beta,
                                                const void* c, cublasLtMatrixLayout_t c_layout, void* d,
                                                cublasLtMatrixLayout_t d_layout, const cublasLtMatmulAlgo_t* algorithm,
                                                void* workspace, size_t workspace_bytes, cudaStream_t stream) {
  using namespace drop_in;
  const auto pass_on = [&] {
    return REAL_CUBLASLT(cublasLtMatmul, handle, operation, alpha, a, a_layout, b, b_layout, beta, c, c_layout, d,
                         d_layout, algorithm, workspace, workspace_bytes, stream);
  };
  if (a_layout != nullptr && d_layout != nullptr && passes_unread(terms_in(a_layout, d_layout))) return pass_on();
  Call call;
  call.setting = {stream, workspace, workspace == nullptr ? 0 : static_cast<int64_t>(workspace_bytes)};
  call.require(handle != nullptr && operation != nullptr && a_layout != nullptr && b_layout != nullptr &&
               c_layout != nullptr && d_layout != nullptr);
  if (call.verdict == Verdict::served) {
    add_matmul(call, operation, alpha, matrix_of(call, a_layout, a), matrix_of(call, b_layout, b), beta,
               matrix_of(call, c_layout, c), matrix_of(call, d_layout, d));
  }
  return serve_or_pass_on("cublasLtMatmul", call, pass_on);
}
