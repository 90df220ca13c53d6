# Compilers, flags and dependencies of the tests, the benchmark and the examples. Consumers never see these.
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

include(${CMAKE_CURRENT_LIST_DIR}/architecture.cmake)
enable_language(C)
enable_language(CXX)
enable_language(CUDA)
find_package(CUDAToolkit REQUIRED)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_FLAGS_RELEASE "")
set(CMAKE_CUDA_FLAGS_RELEASE "")
add_compile_options($<$<CONFIG:Release>:$<IF:$<BOOL:$<TARGET_PROPERTY:ONLY_CHECKED>>,-O0,$<IF:$<COMPILE_LANGUAGE:CUDA>,-O2,-O1>>>)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

add_library(strict INTERFACE)
target_link_libraries(strict INTERFACE tilegemm::tilegemm CUDA::toolkit)
# From CUDA 13 on, only nvcc finds libcu++ by itself.
find_path(libcudacxx_include cuda/std/complex HINTS ${CUDAToolkit_INCLUDE_DIRS} PATH_SUFFIXES cccl REQUIRED)
target_include_directories(strict SYSTEM INTERFACE $<$<COMPILE_LANGUAGE:CXX>:${libcudacxx_include}>)
target_compile_options(
  strict INTERFACE "$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wno-missing-field-initializers;-Werror>"
                   "$<$<COMPILE_LANGUAGE:CUDA>:-Werror=all-warnings;-Xcompiler=-Wall,-Wextra,-Wno-missing-field-initializers,-Werror>")

add_library(sanitized INTERFACE)
target_compile_options(sanitized INTERFACE -g1 -fsanitize=address,undefined -fno-sanitize-recover=all)
target_link_options(sanitized INTERFACE -fsanitize=address,undefined)

# Host tests take much longer to optimise than they would save, and each file would compile the whole host path again.
function(compile_quickly)
  set_target_properties(${ARGN} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  set_property(TARGET ${ARGN} APPEND PROPERTY COMPILE_OPTIONS -O0)
endfunction()

# Compiles sources as CUDA in the current directory, whatever their extension, through one-line wrappers.
function(as_cuda result)
  set(wrappers)
  foreach(source IN LISTS ARGN)
    set(wrapper ${CMAKE_CURRENT_BINARY_DIR}/as_cuda/${source}.cu)
    file(CONFIGURE OUTPUT ${wrapper} CONTENT "#include \"${CMAKE_CURRENT_SOURCE_DIR}/${source}\"\n")
    list(APPEND wrappers ${wrapper})
    # Without a GPU it is enough that the simulator's build has compiled these.
    if(TILEGEMM_CHECK_GPU_PROGRAMS AND NOT source MATCHES "^support/")
      set_source_files_properties(${wrapper} PROPERTIES HEADER_FILE_ONLY ON)
    endif()
  endforeach()
  set(${result} ${wrappers} PARENT_SCOPE)
endfunction()

# Without a GPU the program ends with status 77, which shows as skipped.
function(add_gpu_test name)
  add_test(NAME ${name} COMMAND ${ARGN})
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77 RESOURCE_LOCK gpu)
endfunction()

option(TILEGEMM_CHECK_GPU_PROGRAMS "Check the device code of GPU-only programs but generate none, in half the time" OFF)

if(TILEGEMM_CHECK_GPU_PROGRAMS)
  # Those programs are never run, and the install test builds double's routines in full.
  set(TILEGEMM_COMPILED_TYPES cf32)
else()
  set(TILEGEMM_COMPILED_TYPES f32 f64 bf16 cf32 cf64)
endif()

# Parses the library once for all of a target's CUDA files, whose names at file scope must therefore differ.
# nvcc confuses two unnamed namespaces that are both in view, so the files keep theirs in the same named one.
function(merge_cuda_sources target)
  get_target_property(sources ${target} SOURCES)
  set(includes)
  foreach(source IN LISTS sources)
    get_source_file_property(skipped ${source} HEADER_FILE_ONLY)
    if(source MATCHES "[.]cu$" AND NOT skipped)
      list(REMOVE_ITEM sources ${source})
      cmake_path(ABSOLUTE_PATH source)
      string(APPEND includes "#include \"${source}\"\n")
    endif()
  endforeach()
  if(includes)
    set(merged ${CMAKE_CURRENT_BINARY_DIR}/merged/${target}.cu)
    file(CONFIGURE OUTPUT ${merged} CONTENT "${includes}")
    set_property(TARGET ${target} PROPERTY SOURCES ${merged} ${sources})
  endif()
endfunction()

# For a program that `./run test` builds only where there is a GPU.
function(mark_gpu_program program)
  get_target_property(marked ${program} ONLY_CHECKED)
  if(TILEGEMM_CHECK_GPU_PROGRAMS AND NOT marked)
    merge_cuda_sources(${program})
    target_compile_options(${program} PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:-fdevice-syntax-only>)
    set_target_properties(${program} PROPERTIES ONLY_CHECKED ON)
  endif()
endfunction()

# Runs the words after a program's path, unless that was not built and no GPU is required.
set(if_built [[test -x "$0" || test "$TILEGEMM_REQUIRE_GPU" = 1 || exit 77 && exec "$@"]])

function(add_optional_gpu_test name program)
  mark_gpu_program(${program})
  add_gpu_test(${name} sh -c "${if_built}" $<TARGET_FILE:${program}> $<TARGET_FILE:${program}> ${ARGN})
endfunction()

find_library(nccl_library nccl HINTS ${CUDAToolkit_LIBRARY_DIR})
find_path(nccl_include nccl.h HINTS ${CUDAToolkit_INCLUDE_DIRS})
if(nccl_library AND nccl_include)
  add_library(nccl INTERFACE)
  target_link_libraries(nccl INTERFACE ${nccl_library})
  target_include_directories(nccl SYSTEM INTERFACE ${nccl_include})
endif()

function(add_ranks_test name count program)
  mark_gpu_program(${program})
  add_gpu_test(${name} sh -c "${if_built}" $<TARGET_FILE:${program}> ${PROJECT_SOURCE_DIR}/examples/ranks ${count}
               $<TARGET_FILE:${program}>)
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

find_path(dlpack_include dlpack/dlpack.h)
if(NOT dlpack_include)
  FetchContent_Declare(dlpack GIT_REPOSITORY https://github.com/dmlc/dlpack.git GIT_TAG v1.1 GIT_SHALLOW ON SOURCE_SUBDIR include)
  FetchContent_MakeAvailable(dlpack)
  set(dlpack_include ${dlpack_SOURCE_DIR}/include)
endif()
