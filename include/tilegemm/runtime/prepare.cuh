// Makes an input's planes ahead of the calls that use it.
#pragma once

#include "tilegemm/method/methods.cuh"
#include "tilegemm/runtime/check.hpp"

namespace tilegemm {

template <class V>
struct Prepared {
  Status status;
  V view;  // the one that was given, which after a success also knows of its planes
};

namespace detail {

// As lines x k.
template <AnyView V>
ErasedView erase_operand(Operand operand, const V& view) {
  ErasedView input = erase(operand == Operand::a ? 'A' : 'B', view);
  if (operand == Operand::b) input.transpose();
  return input;
}

// 0 for a view that is not valid, too.
template <class Method, AnyView V>
int64_t bytes_to_prepare(Operand operand, const V& view) {
  static_assert(!is_symmetric<V>, "tilegemm: a symmetric view cannot be prepared");
  const ErasedView input = erase_operand(operand, view);
  if (Method::model.planes == 0 || !check_sizes(input).ok() || !check_strides(input).ok() || input.empty()) return 0;
  return workspace_for(PreparedLayout(input, Method::model).bytes());
}

template <class Method, class Device, AnyView V>
Prepared<V> prepare(Operand operand, const V& view, const Workspace& memory, cudaStream_t stream) {
  const int64_t bytes = bytes_to_prepare<Method>(operand, view);
  const Status verdict = check_preparation(erase(operand == Operand::a ? 'A' : 'B', view), memory, bytes);
  Geometry geometry = geometry_of(view);
  geometry.planes = {};
  if constexpr (Method::model.planes > 0) {
    if (!verdict.ok() || bytes == 0) return {verdict, {view.data(), geometry}};
    Device device(stream);
    DeviceFacts facts;
    if (const Status status = device.open(facts); !status.ok() || !facts.code.hopper_only)
      return {status, {view.data(), geometry}};
    ErasedView input = erase_operand(operand, view);
    input.geometry.planes = {align_scratch(memory.data()), input.major() == Major::k};
    PieceInput whole = prepared_input(input, Method::model, {0, static_cast<int>(input.geometry.batch_count)});
    whole.first_use = true;
    // Any tile may come to read the planes, so all of a masked half is written.
    Method::template enqueue_planes<V::structure != Structure::dense>(whole, 1 << 30, device);
    if (device.status().ok()) geometry.planes = input.geometry.planes;
    return {device.status(), {view.data(), geometry}};
  } else {
    return {verdict, {view.data(), geometry}};
  }
}

}  // namespace detail
}  // namespace tilegemm
