// Where a call's kernels come from: the runtime library if it is linked and has them, or else the caller's file.
#pragma once

#include "tilegemm/backend/typed.hpp"

#ifdef __CUDACC__
#include "tilegemm/backend/gpu.cuh"
#endif
#ifdef TILEGEMM_RUNTIME
#include "tilegemm/backend/library.hpp"
#endif

namespace tilegemm::detail {

#ifdef __CUDACC__
using OwnFile = Gpu<>;
#else
struct OwnFile;

template <>
struct Backend<OwnFile> {
  template <class Selector, CallSpec Spec, class Links, Purpose P>
  static Plan multiply(const Call& /*call*/) {
    static_assert(
        !sizeof(Links),
        "tilegemm: a policy, or an epilogue of your own, is compiled in the caller's file: compile this file as CUDA");
    return {};
  }
};
#endif

#ifdef TILEGEMM_RUNTIME
using UsualPlace = Library;

template <class A, class Epilogue>
using PlaceFor = std::conditional_t<library_has(link_specs<typename LinksOf<Epilogue>::type>,
                                                chain_facts<Epilogue>.links, IsComplex<ValueOf<A>>),
                                    Library, OwnFile>;
#else
using UsualPlace = OwnFile;

template <class A, class Epilogue>
using PlaceFor = OwnFile;
#endif

}  // namespace tilegemm::detail
