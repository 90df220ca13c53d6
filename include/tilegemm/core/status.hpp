// The outcome of a call.
#pragma once

#include <driver_types.h>

#include <cstdarg>
#include <cstdio>
#include <cstring>

namespace tilegemm {

enum class StatusCode {
  ok,
  invalid_argument,     // the arguments do not describe a product
  unsupported,          // the kernel is not in the binary, or does not fit the device or the product
  workspace_too_small,  // an explicit policy needs more than the explicit workspace
  out_of_memory,        // scratch memory could not be allocated
  cuda_error,           // a CUDA call failed, or there is no driver or device
  nccl_error,           // an NCCL call failed
  compile_error,        // the runtime library found no NVRTC, or a kernel's source did not compile
};

class Status {
 public:
  // A call makes dozens of these, so the rest of the message is not cleared.
  Status() { std::memcpy(message_, "ok", sizeof "ok"); }

  // The message is formatted as by printf.
  __attribute__((format(printf, 4, 5))) Status(StatusCode code, cudaError_t cuda_error, const char* format, ...)
      : code_(code), cuda_error_(cuda_error) {
    va_list arguments;
    va_start(arguments, format);
    std::vsnprintf(message_, sizeof message_, format, arguments);
    va_end(arguments);
  }

  [[nodiscard]] bool ok() const { return code_ == StatusCode::ok; }
  [[nodiscard]] StatusCode code() const { return code_; }
  [[nodiscard]] cudaError_t cuda_error() const { return cuda_error_; }
  [[nodiscard]] const char* message() const { return message_; }

 private:
  StatusCode code_ = StatusCode::ok;
  cudaError_t cuda_error_ = cudaSuccess;
  char message_[248];
};

}  // namespace tilegemm

#define TILEGEMM_REFUSAL(code, ...) ::tilegemm::Status(::tilegemm::StatusCode::code, cudaSuccess, __VA_ARGS__)

#define TILEGEMM_TRY(...)                                                                   \
  do {                                                                                      \
    if (::tilegemm::Status try_status = (__VA_ARGS__); !try_status.ok()) return try_status; \
  } while (false)
