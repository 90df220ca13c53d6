// Makes an input's planes ahead of the calls that use it.
#pragma once

#include "tilegemm/method/methods.hpp"
#include "tilegemm/runtime/check.hpp"

namespace tilegemm::detail {

constexpr const MethodModel* model_for(ElementType element, Math math) {
  return with_method({{element}, {element}}, math, [](IsMethod auto method) { return &decltype(method)::model; });
}

constexpr KernelList preparing_kernels(const ViewSpec& input, Math math) {
  KernelList list;
  with_method({input.format, input.format}, math, [&](IsMethod auto method) {
    if constexpr (decltype(method)::model.planes > 0) list.add(method.planes_kernel(!input.is_dense()));
  });
  return list;
}

inline ErasedView as_lines_by_k(ErasedView input) {
  if (input.name == 'B') input.transpose();
  return input;
}

// Gives 0 for a view that is not valid, too. The view's name says which operand it is.
inline int64_t bytes_to_prepare(const ErasedView& view, const MethodModel& method) {
  if (method.planes == 0 || !check_geometry(view).ok() || view.empty()) return 0;
  return workspace_for(PreparedLayout(as_lines_by_k(view), method).bytes());
}

// Leaves `planes` alone unless it has made them.
TILEGEMM_OUTLINE inline Status make_planes(const ErasedView& view, const MethodModel& method, const Workspace& memory,
                                           Device& device, Geometry::Planes& planes) {
  const int64_t bytes = bytes_to_prepare(view, method);
  TILEGEMM_TRY(check_preparation(view, memory, bytes));
  if (bytes == 0) return {};
  DeviceFacts facts;
  TILEGEMM_TRY(device.open(facts));
  if (!facts.code.includes(planes_need)) return {};
  ErasedView input = as_lines_by_k(view);
  input.geometry.planes = {align_scratch(memory.data()), input.major() == Major::k};
  PieceInput all = prepared_input(input, method, {0, static_cast<int>(input.geometry.batch_count)});
  all.first_use = true;
  method.enqueue_planes(all, device);
  if (device.status().ok()) planes = input.geometry.planes;
  return device.status();
}

}  // namespace tilegemm::detail
