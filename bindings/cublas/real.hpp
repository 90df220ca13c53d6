// The real libraries' functions, and how the drop-in's take their place.
#pragma once

#include <cublasLt.h>
#include <cublas_v2.h>
#include <dlfcn.h>

#define DROP_IN_TEXT_OF(x) #x
#define DROP_IN_TEXT(x) DROP_IN_TEXT_OF(x)

// Each is a library's name, and also the version of its symbols.
#define DROP_IN_CUBLAS "libcublas.so." DROP_IN_TEXT(CUBLAS_VER_MAJOR)
#define DROP_IN_CUBLASLT "libcublasLt.so." DROP_IN_TEXT(CUBLAS_VER_MAJOR)

// Calls a real function, whose C type is given. Python loads cuBLAS locally, where RTLD_NEXT would miss it.
#define DROP_IN_REAL(library, Type, name, ...)                                                \
  [&] {                                                                                       \
    static const auto function = reinterpret_cast<Type*>(drop_in::find_real(library, #name)); \
    return function == nullptr ? CUBLAS_STATUS_NOT_INITIALIZED : function(__VA_ARGS__);       \
  }()
#define REAL_CUBLAS(name, ...) DROP_IN_REAL(DROP_IN_CUBLAS, decltype(name), name, __VA_ARGS__)
#define REAL_CUBLASLT(name, ...) DROP_IN_REAL(DROP_IN_CUBLASLT, decltype(name), name, __VA_ARGS__)

// Begins the definition of an entry point. Its version is not a default one, so it is found only by what was linked
// against this major version: not by a user of another, nor by a program that looks whether it has cuBLAS at all.
#define DROP_IN_ENTRY(library, name)                        \
  __asm__(".symver drop_in_" #name ", " #name "@" library); \
  extern "C" __attribute__((visibility("default"))) cublasStatus_t drop_in_##name

namespace drop_in {

// audit.c must see that the drop-in asks, so the call of dlsym may not become a jump.
inline void* find_real(const char* library, const char* name) {
  void* const handle = dlopen(library, RTLD_LAZY | RTLD_LOCAL);
  void* volatile const function = handle == nullptr ? nullptr : dlsym(handle, name);
  return function;
}

}  // namespace drop_in
