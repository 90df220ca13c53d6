# Compilers, flags and dependencies of the tests, the benchmark and the examples. Consumers never see these.
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

include(${CMAKE_CURRENT_LIST_DIR}/architecture.cmake)
enable_language(CXX)
enable_language(CUDA)
find_package(CUDAToolkit REQUIRED)
set(TILEGEMM_COMPILED_TYPES f64 CACHE STRING "The tests need no more")
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_FLAGS_RELEASE -O1)
set(CMAKE_CUDA_FLAGS_RELEASE -O2)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

add_library(strict INTERFACE)
target_link_libraries(strict INTERFACE tilegemm::tilegemm CUDA::toolkit)
target_compile_options(
  strict INTERFACE "$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wno-missing-field-initializers;-Werror>"
                   "$<$<COMPILE_LANGUAGE:CUDA>:-Werror=all-warnings;-Xcompiler=-Wall,-Wextra,-Wno-missing-field-initializers,-Werror>")

add_library(sanitized INTERFACE)
target_compile_options(sanitized INTERFACE -g1 -fsanitize=address,undefined -fno-sanitize-recover=all)
target_link_options(sanitized INTERFACE -fsanitize=address,undefined)

# Compiles sources as CUDA in the current directory, whatever their extension, through one-line wrappers.
function(as_cuda result)
  set(wrappers)
  foreach(source IN LISTS ARGN)
    set(wrapper ${CMAKE_CURRENT_BINARY_DIR}/as_cuda/${source}.cu)
    file(CONFIGURE OUTPUT ${wrapper} CONTENT "#include \"${CMAKE_CURRENT_SOURCE_DIR}/${source}\"\n")
    list(APPEND wrappers ${wrapper})
  endforeach()
  set(${result} ${wrappers} PARENT_SCOPE)
endfunction()

# Without a GPU the program ends with status 77, which shows as skipped.
function(add_gpu_test name)
  add_test(NAME ${name} COMMAND ${ARGN})
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77 RESOURCE_LOCK gpu)
endfunction()

option(TILEGEMM_CHECK_GPU_PROGRAMS "Check the device code of GPU-only programs but generate none, in half the time" OFF)

# For a program that `./run test` builds only where there is a GPU.
function(mark_gpu_program program)
  if(TILEGEMM_CHECK_GPU_PROGRAMS)
    target_compile_options(${program} PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:-fdevice-syntax-only>)
  endif()
endfunction()

function(add_optional_gpu_test name program)
  mark_gpu_program(${program})
  add_gpu_test(${name} sh -c [[test -x "$0" || test "$TILEGEMM_REQUIRE_GPU" = 1 || exit 77 && exec "$0" "$@"]]
               $<TARGET_FILE:${program}> ${ARGN})
endfunction()

# An installed package, or else a pinned download. ./run tries the distribution's package in between.
include(FetchContent)
find_package(Catch2 QUIET)
if(NOT Catch2_FOUND)
  FetchContent_Declare(Catch2 GIT_REPOSITORY https://github.com/catchorg/Catch2.git GIT_TAG v3.4.0 GIT_SHALLOW ON SYSTEM)
  FetchContent_MakeAvailable(Catch2)
endif()

find_package(benchmark QUIET)
if(NOT benchmark_FOUND)
  set(BENCHMARK_ENABLE_TESTING OFF)
  set(BENCHMARK_ENABLE_INSTALL OFF)
  FetchContent_Declare(benchmark GIT_REPOSITORY https://github.com/google/benchmark.git GIT_TAG v1.8.3 GIT_SHALLOW ON SYSTEM)
  FetchContent_MakeAvailable(benchmark)
endif()
