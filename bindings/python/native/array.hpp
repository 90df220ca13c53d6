// A Python object's memory, as DLPack describes it.
#pragma once

#include <dlpack/dlpack.h>
#include <nanobind/nanobind.h>

#include <stdexcept>
#include <string>

#include "tilegemm/tilegemm.h"

namespace native {

namespace nb = nanobind;

// Python sees a ValueError.
[[noreturn]] inline void refuse(const std::string& cause) { throw std::invalid_argument("tilegemm: " + cause); }

inline void require_one_gpu(int first, int second) {
  if (first != second)
    refuse("the arrays must be on one GPU, but are on " + std::to_string(first) + " and " + std::to_string(second));
}

// Kept for ever, since the interpreter has gone when a static object is destroyed.
inline nb::handle interned(const char* name) { return PyUnicode_InternFromString(name); }

struct Element {
  DLDataTypeCode code;
  int bits;
  const char* name;              // in a kernel
  int32_t type = TILEGEMM_NONE;  // if a matrix may have it
};

// clang-format off
inline constexpr Element elements[] = {
    {kDLBfloat, 16, "__nv_bfloat16", TILEGEMM_BF16}, {kDLFloat, 16, "__half", TILEGEMM_F16},
    {kDLFloat, 32, "float", TILEGEMM_F32},           {kDLFloat, 64, "double", TILEGEMM_F64},
    {kDLComplex, 64, "float2", TILEGEMM_C32},        {kDLComplex, 128, "double2", TILEGEMM_C64},
    {kDLFloat8_e4m3fn, 8, "__nv_fp8_e4m3", TILEGEMM_E4M3}, {kDLFloat8_e5m2, 8, "__nv_fp8_e5m2", TILEGEMM_E5M2},
    {kDLInt, 8, "int8_t", TILEGEMM_S8},    {kDLInt, 16, "int16_t"},
    {kDLInt, 32, "int32_t", TILEGEMM_S32}, {kDLInt, 64, "int64_t", TILEGEMM_S64},
    {kDLUInt, 8, "uint8_t"}, {kDLUInt, 16, "uint16_t"}, {kDLUInt, 32, "uint32_t"}, {kDLUInt, 64, "uint64_t"},
    {kDLBool, 8, "bool"},
};
// clang-format on

// The array of a capsule from __dlpack__, or of a tensor whose type has DLPack's table of C functions, which is much
// quicker. The object must outlive this.
class Array {
 public:
  explicit Array(nb::handle object) {
    if (PyCapsule_IsValid(object.ptr(), "dltensor_versioned") != 0) {
      const auto& managed = pointee<DLManagedTensorVersioned>(object, "dltensor_versioned");
      if (managed.version.major != DLPACK_MAJOR_VERSION) refuse("an array has an unknown version of DLPack");
      tensor_ = managed.dl_tensor;
      is_read_only = (managed.flags & (DLPACK_FLAG_BITMASK_READ_ONLY | DLPACK_FLAG_BITMASK_IS_COPIED)) != 0;
    } else if (PyCapsule_IsValid(object.ptr(), "dltensor") != 0) {
      tensor_ = pointee<DLManagedTensor>(object, "dltensor").dl_tensor;
    } else {
      static const nb::handle table = interned("__dlpack_c_exchange_api__");
      exchange = &pointee<DLPackExchangeAPI>(nb::getattr(object.type(), table), "dlpack_exchange_api");
      if (exchange->dltensor_from_py_object_no_sync(object.ptr(), &tensor_) != 0) throw nb::python_error();
    }
    if (tensor_.device.device_type != kDLCUDA && tensor_.device.device_type != kDLCUDAManaged)
      refuse("the arrays must be on one GPU, but one is not in a GPU's memory");
  }

  [[nodiscard]] const char* data() const { return static_cast<const char*>(tensor_.data) + tensor_.byte_offset; }
  [[nodiscard]] int gpu() const { return tensor_.device.device_id; }
  [[nodiscard]] bool is_complex() const { return tensor_.dtype.code == kDLComplex; }
  [[nodiscard]] int dimensions() const { return tensor_.ndim; }
  [[nodiscard]] int64_t size(int dimension) const { return tensor_.shape[dimension]; }

  [[nodiscard]] int64_t stride(int dimension) const {
    if (tensor_.strides != nullptr) return tensor_.strides[dimension];
    return dimension == dimensions() - 1 ? 1 : size(dimension + 1) * stride(dimension + 1);
  }

  [[nodiscard]] const Element& element() const {
    const DLDataType type = tensor_.dtype;
    for (const Element& known : elements) {
      if (known.code == type.code && known.bits == type.bits && type.lanes == 1) return known;
    }
    throw nb::type_error("tilegemm: an array has a type that the kernels do not know");
  }

  // Some neighbouring dimensions as one.
  struct Side {
    int64_t size = 1;
    int64_t stride = 0;
    bool is_even = true;  // or else no one stride describes it

    [[nodiscard]] bool is_contiguous() const { return size <= 1 || (is_even && stride == 1); }
  };

  [[nodiscard]] Side side(int first, int end) const {
    Side all;
    for (int i = end - 1; i >= first; --i) {
      if (all.size == 1) all.stride = stride(i);
      all.is_even = all.is_even && (size(i) == 1 || stride(i) == all.size * all.stride);
      all.size *= size(i);
    }
    all.is_even = all.is_even || all.size == 0;
    return all;
  }

  [[nodiscard]] int64_t contiguous_size() const {
    const Side all = side(0, dimensions());
    if (!all.is_contiguous()) refuse("an array that must be contiguous is not");
    return all.size;
  }

  bool is_read_only = false;
  const DLPackExchangeAPI* exchange = nullptr;

 private:
  template <class T>
  static const T& pointee(nb::handle capsule, const char* name) {
    const void* const pointer = PyCapsule_GetPointer(capsule.ptr(), name);
    if (pointer == nullptr) throw nb::python_error();
    return *static_cast<const T*>(pointer);
  }

  DLTensor tensor_ = {.device = {kDLCPU}};
};

}  // namespace native
