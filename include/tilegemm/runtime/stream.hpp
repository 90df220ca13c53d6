// What the null stream means in the file being compiled.
#pragma once

#include "tilegemm/core/options.hpp"

namespace tilegemm::detail {

// Static, since files of one program may differ in nvcc's --default-stream. Code that they share gets only the result.
[[maybe_unused]] static inline cudaStream_t named_stream(cudaStream_t stream) {
#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
  return stream == nullptr ? cudaStreamPerThread : stream;
#else
  return stream == nullptr ? cudaStreamLegacy : stream;
#endif
}

[[maybe_unused]] static inline Options with_named_stream(Options options) {
  options.stream = named_stream(options.stream);
  return options;
}

}  // namespace tilegemm::detail
