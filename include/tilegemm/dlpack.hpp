// Views of DLPack tensors. It needs DLPack's own header. docs/interface.md is the manual.
#pragma once

#include <cuda_fp8.h>
#include <dlpack/dlpack.h>

#include "tilegemm/core/element.hpp"
#include "tilegemm/core/strided.hpp"

namespace tilegemm {
namespace detail {

// Older headers lack the names of FP8's codes, but the numbers are fixed.
template <class T>
constexpr int dlpack_code() {
  if (std::is_same_v<T, __nv_fp8_e4m3>) return 10;
  if (std::is_same_v<T, __nv_fp8_e5m2>) return 12;
#if CUDART_VERSION >= 12080
  if (std::is_same_v<T, __nv_fp8_e8m0>) return 14;
#endif
  if (std::is_same_v<T, __nv_bfloat16>) return kDLBfloat;
  if (IsComplex<T>) return kDLComplex;
  if (std::is_integral_v<T>) return std::is_signed_v<T> ? kDLInt : kDLUInt;
  return ElementTraits<T>::is_element ? kDLFloat : -1;
}

inline const char* flaw_of(const DLTensor& tensor, int code, int bytes) {
  if (tensor.ndim != 2 && tensor.ndim != 3) return "is a tensor with neither 2 nor 3 dimensions";
  if (tensor.dtype.code != code || tensor.dtype.bits != 8 * bytes || tensor.dtype.lanes != 1)
    return "is a tensor whose dtype is not the element type that view_of was given";
  const DLDeviceType device = tensor.device.device_type;
  if (device != kDLCUDA && device != kDLCUDAManaged && device != kDLCUDAHost)
    return "is a tensor that no GPU can reach";
  return nullptr;
}

}  // namespace detail

// A view of a matrix, or of a batch of them along the first dimension. A call refuses it if it does not have elements
// of type T, in memory that a GPU can reach, with the strides of L.
template <class T, Layout L = Layout::row_major>
View<T, L> view_of(const DLTensor& tensor) {
  constexpr int code = detail::dlpack_code<std::remove_const_t<T>>();
  static_assert(code >= 0, "tilegemm: view_of knows no DLPack dtype for this element type");
  const char* const flaw = detail::flaw_of(tensor, code, detail::bytes_of<T>);
  if (flaw != nullptr) return detail::strided_view<L, T>(nullptr, {1}, {}, flaw);
  std::int64_t sizes[3] = {1};
  std::int64_t strides[3] = {};
  // With no strides, a tensor is packed and row-major. Unsigned products cannot overflow before a call sees the sizes.
  std::uint64_t packed = 1;
  for (int i = tensor.ndim - 1; i >= 0; --i) {
    sizes[3 - tensor.ndim + i] = tensor.shape[i];
    strides[3 - tensor.ndim + i] = tensor.strides != nullptr ? tensor.strides[i] : static_cast<std::int64_t>(packed);
    packed *= tensor.shape[i];
  }
  char* const first = tensor.data == nullptr ? nullptr : static_cast<char*>(tensor.data) + tensor.byte_offset;
  return detail::strided_view<L>(reinterpret_cast<T*>(first), sizes, strides);
}

}  // namespace tilegemm
