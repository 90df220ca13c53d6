add_library(race OBJECT race.cpp empty_kernel.cu)
target_link_libraries(race PUBLIC gpu_support)

add_library(workloads OBJECT workloads.cpp measure.cpp)
target_link_libraries(workloads PUBLIC gpu_support)

file(GLOB narrow_calls CONFIGURE_DEPENDS narrow/*.cu)
add_library(narrow_calls OBJECT ${narrow_calls} narrow/peers.cpp)
target_include_directories(narrow_calls PUBLIC .)
target_link_libraries(narrow_calls PUBLIC gpu_support)
mark_gpu_program(narrow_calls)

file(GLOB algebra_calls CONFIGURE_DEPENDS algebra/*.cu)
add_library(algebra_rows OBJECT ${algebra_calls} algebra/rows.cpp algebra/lists.cpp)
target_include_directories(algebra_rows PUBLIC .)
target_link_libraries(algebra_rows PUBLIC gpu_support CUDA::cusolver PRIVATE $<$<NOT:$<BOOL:${BENCH_ON_RUNTIME}>>:tilegemm::compiled>)
mark_gpu_program(algebra_rows)

file(GLOB more_rows CONFIGURE_DEPENDS fused/rows.cpp grouped/rows.cpp narrow/rows.cpp fused/*.cu grouped/*.cu)
add_executable(bench bench.cpp simt_policy.cu ${more_rows})
mark_gpu_program(bench)
target_link_libraries(bench PRIVATE algebra_rows narrow_calls race workloads gpu_support headline_kernels automatic_kernels benchmark::benchmark)

# The portable kernels are timed on the code that an Ampere build holds. It is assembled ahead, as the driver would.
add_library(ampere OBJECT ampere.cu)
if(CMAKE_CUDA_ARCHITECTURES STREQUAL 90a-real)
  set_target_properties(ampere PROPERTIES CUDA_ARCHITECTURES OFF)
  target_compile_options(ampere PRIVATE -gencode=arch=compute_80,code=sm_90)
endif()
target_link_libraries(ampere PRIVATE support)
mark_gpu_program(ampere)
target_link_libraries(bench PRIVATE ampere)

add_executable(first_call first_call.cpp)
target_link_libraries(first_call PRIVATE strict tilegemm::runtime CUDA::cudart_static)

add_executable(drop_in_sweeps drop_in_sweeps.cpp)
target_link_libraries(drop_in_sweeps PRIVATE race workloads gpu_support)

add_executable(accuracy accuracy.cpp)
target_link_libraries(accuracy PRIVATE race gpu_support headline_kernels automatic_kernels)

add_executable(sustained sustained.cu)
target_link_libraries(sustained PRIVATE race gpu_support)
add_optional_gpu_test(sustained sustained 2048 2048 2048)

add_executable(fit_sample fit/sample.cpp)
target_include_directories(fit_sample PRIVATE .)
target_link_libraries(fit_sample PRIVATE race workloads gpu_support erased nvrtc_source)

add_executable(fit_solve fit/solve.cpp)
target_link_libraries(fit_solve PRIVATE strict)
add_optional_gpu_test(fit_sample fit_sample samples 5 1)
set_tests_properties(fit_sample PROPERTIES ENVIRONMENT TILEGEMM_CACHE=${PROJECT_BINARY_DIR}/test/cache)
add_gpu_test(fit_solve sh -c "test -f samples || exit 77 && $<TARGET_FILE:fit_solve> samples fitted.hpp")
set_tests_properties(fit_solve PROPERTIES DEPENDS fit_sample)

add_executable(demo demo.cpp)
target_link_libraries(demo PRIVATE race workloads gpu_support headline_kernels)
add_gpu_test(demo demo)

add_executable(demo_simulated demo_simulated.cpp)
target_link_libraries(demo_simulated PRIVATE host_support)
add_test(NAME demo_simulated COMMAND demo_simulated)

# The tuner's policies are spread over many files, so that they compile side by side.
set(TUNE_TYPE bf16 CACHE STRING "f32, f64, f16, bf16, tf32 or emulated")
set(TUNE_FORM NNN CACHE STRING "Layouts of A, B and C, and optionally their structures: NTN, NNN_lld")
string(REPLACE _ " " tune_form ${TUNE_FORM})
set(shard_count 16)
set(shards)
foreach(shard RANGE 1 ${shard_count})
  file(CONFIGURE OUTPUT tune/${shard}.cu CONTENT [[
#include "tune_space.hpp"
static const support::Register paths(
    bench::tuning_paths<bench::Tuned::@TUNE_TYPE@, support::operator""_form("@tune_form@", sizeof "@tune_form@" - 1), @shard@ - 1, @shard_count@>());
]] @ONLY)
  list(APPEND shards ${CMAKE_CURRENT_BINARY_DIR}/tune/${shard}.cu)
endforeach()
add_library(tune_main OBJECT tune.cpp)
target_link_libraries(tune_main PUBLIC gpu_support)
add_executable(tune EXCLUDE_FROM_ALL ${shards})

# A tuner with one file of policies is quick enough to build for a test.
list(GET shards -1 last_shard)
add_executable(tune_sample ${last_shard})
foreach(target tune tune_sample)
  target_include_directories(${target} PRIVATE .)
  target_link_libraries(${target} PRIVATE tune_main race gpu_support)
endforeach()
add_optional_gpu_test(tune tune_sample 300 200 500)
