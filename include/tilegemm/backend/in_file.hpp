// The backend whose kernels are compiled in the caller's file. A Place is a Device that is made from a stream and a
// KernelTable. It gives each kernel's `entry`.
#pragma once

#include "tilegemm/algorithm/entrywise.hpp"
#include "tilegemm/algorithm/in_place.hpp"
#include "tilegemm/algorithm/list.hpp"
#include "tilegemm/backend/typed.hpp"
#include "tilegemm/method/kernels.cuh"
#include "tilegemm/runtime/kernel_table.hpp"
#include "tilegemm/runtime/prepare.hpp"
#include "tilegemm/runtime/quantize.hpp"
#include "tilegemm/runtime/run.hpp"

namespace tilegemm::detail {

template <class Selector, Signature S>
inline constexpr Program program_of = program_for(S, Selector::value);

template <Purpose P>
inline constexpr auto* usual_action = P == Purpose::plan ? &plan_only : &plan_and_run;

struct NoKernels {
  static constexpr KernelList list = {};
};

template <KernelSpec S>
struct OneKernel {
  static constexpr KernelList list{{S}, 1};
};

template <class Selector, Signature S, Purpose P>
struct ProductKernels {
  static constexpr KernelList list = [] {
    KernelList kernels = kernels_of(program_of<Selector, S>);
    if (P == Purpose::tune) kernels.add({Family::delay});
    return kernels;
  }();
};

template <ElementType In, Destination To>
struct QuantizingKernels {
  static constexpr KernelList list = [] {
    KernelList kernels;
    list_quantizing(kernels, In, To);
    return kernels;
  }();
};

template <ElementType E, InPlace Operation>
struct InPlaceKernels {
  static constexpr KernelList list = [] {
    KernelList kernels;
    list_in_place(kernels, E, Operation);
    return kernels;
  }();
};

template <ElementType In, ElementType Out>
struct ListKernels {
  static constexpr KernelList list = list_kernels(In, Out);
};

template <Math M, ViewSpec V>
struct PreparingKernels {
  static constexpr KernelList list = preparing_kernels(V, M);
};

template <class Place>
struct Backend {
  template <class Selector, CallSpec Spec, class Links, Purpose P>
  static Plan multiply(const Call& call, Action action = usual_action<P>) {
    constexpr Signature s = signature_of(Spec);
    if constexpr (constexpr int rule =
                      Selector::value.is_automatic ? 0 : check_policy<0>(Selector::value.policy, s).rule;
                  rule != 0) {
      static_cast<void>(&check_policy<rule>);
      return {};
    } else {
      constexpr WithArguments check = checks_for(Spec);
      Place device = with<std::conditional_t<P == Purpose::plan, NoKernels, ProductKernels<Selector, s, P>>, Links>(
          call.options.stream);
      return detail::multiply(Spec, check, call, program_of<Selector, s>, device, action);
    }
  }

  template <class Selector, Signature S>
  static Status multiply_plain(const Arguments& arguments) {
    Place device = with<ProductKernels<Selector, S, Purpose::run>>(arguments.options.stream);
    return detail::multiply(arguments, false, program_of<Selector, S>, device, plan_and_run).status;
  }

  template <InPlace Operation, ElementType E>
  static Status in_place_with(const InPlaceArguments& arguments, Status (*multiply)(const Arguments&)) {
    Place device = with<InPlaceKernels<E, Operation>>(arguments.options.stream);
    return run_in_place(arguments, E, Operation, device, multiply);
  }

  template <InPlace Operation, Math M, ViewSpec A, ViewSpec B, bool Masked>
  static Status in_place(const InPlaceArguments& arguments) {
    return in_place_with<Operation, B.element()>(arguments,
                                                 multiply_plain<Automatic<M>, update_signature(A, B, Masked)>);
  }

  template <Math M, ViewSpec A, ViewSpec B>
  static Plan plan_in_place(const InPlaceArguments& arguments) {
    Place device = with<NoKernels>(arguments.options.stream);
    const Program& program = program_of<Automatic<M>, update_signature(A, B)>;
    return detail::plan_in_place(arguments, B.element(), device, [&](const Arguments& product) {
      return detail::multiply(product, true, program, device, plan_only);
    });
  }

  template <Math M, ElementType In, ElementType Out>
  static Status multiply_list(const ProductList& list, const Options& options, FunctionRef<Status(int64_t)> alone) {
    Place device = with<ListKernels<In, Out>>(options.stream);
    return run_list(list, options, device, alone);
  }

  template <ElementType E>
  static Status change_entries(const ErasedView& view, EntryChange change, const void* factor, const Options& options) {
    Place device = with<OneKernel<element_kernel(Family::entrywise, E)>>(options.stream);
    return run_entrywise(view, E, change, factor, options, device);
  }

  template <ViewSpec X, ViewSpec To>
  static Status quantize(const ErasedView& x, const ErasedMatrix& to, const Options& options) {
    Place device = with<QuantizingKernels<X.element(), destination_of(To)>>(options.stream);
    return run_quantizing(x, X.element(), to, To, options, device);
  }

  template <Math M, ViewSpec V>
  static int64_t prepared_bytes(const ErasedView& view) {
    constexpr const MethodModel* method = model_for(V.element(), M);
    return bytes_to_prepare(view, *method);
  }

  template <Math M, ViewSpec V>
  static Status prepare(const ErasedView& view, const Workspace& memory, cudaStream_t stream,
                        Geometry::Planes& planes) {
    constexpr const MethodModel* method = model_for(V.element(), M);
    Place device = with<PreparingKernels<M, V>>(stream);
    return make_planes(view, *method, memory, device, planes);
  }

  template <class Kernels, class Links = LinkList<>>
  static Place with(cudaStream_t stream) {
    return Place(stream, table_of<Place, Kernels, Links>(std::make_integer_sequence<int, Kernels::list.count>{}));
  }
};

}  // namespace tilegemm::detail
