# The runtime library. A host compiler builds these, and NVRTC their kernels.
set(own_cache "TILEGEMM_CACHE=${CMAKE_CURRENT_BINARY_DIR}/cache")
set_source_files_properties(cache_test.cpp compiling_test.cpp refusals_test.cpp products_test.cpp source_test.cpp tuning_test.cpp PROPERTIES COMPILE_OPTIONS -O0)

add_executable(runtime_host_tests cache_test.cpp compiling_test.cpp refusals_test.cpp ${PROJECT_SOURCE_DIR}/bindings/c/cache.cpp)
target_link_libraries(runtime_host_tests PRIVATE test_main host_support tilegemm::runtime)
add_test(NAME runtime_host COMMAND runtime_host_tests)
add_test(NAME runtime_without_nvrtc COMMAND runtime_host_tests [without_nvrtc])
add_test(NAME runtime_exports COMMAND sh -c [[test "$(nm -D --defined-only "$0" | grep -cv ' tilegemm_')" = 0 && nm -D "$0" | grep -q ' T tilegemm_gemm']]
                                      $<TARGET_FILE:tilegemm_runtime>)

# It takes minutes, so only CI runs it.
add_executable(check_kernels EXCLUDE_FROM_ALL check_kernels.cpp)
target_link_libraries(check_kernels PRIVATE data_paths erased simulated_source host_support)

add_executable(runtime_gpu_tests products_test.cpp source_test.cpp tuning_test.cpp)
target_link_libraries(runtime_gpu_tests PRIVATE test_main gpu_support tilegemm::runtime)
add_optional_gpu_test(runtime_gpu runtime_gpu_tests)
add_optional_gpu_test(runtime_tuning runtime_gpu_tests [tuning])
set_tests_properties(runtime_gpu PROPERTIES ENVIRONMENT ${own_cache})

# Other tests again, with their automatic calls sent to the library. Their sources have been checked already.
function(add_again_on_runtime name)
  cmake_parse_arguments(PARSE_ARGV 1 given "" "" "SOURCES;LIBRARIES")
  list(TRANSFORM given_SOURCES PREPEND ../)
  add_executable(${name}_on_runtime ${given_SOURCES})
  target_link_libraries(${name}_on_runtime PRIVATE ${given_LIBRARIES} tilegemm::runtime)
  target_compile_options(${name}_on_runtime PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:--extended-lambda>)
  add_gpu_test(${name}_on_runtime sh -c "${if_built}" $<TARGET_FILE:${name}_on_runtime> $<TARGET_FILE:${name}_on_runtime>)
  set_tests_properties(${name}_on_runtime PROPERTIES ENVIRONMENT ${own_cache})
  set_target_properties(${name}_on_runtime PROPERTIES EXCLUDE_FROM_ALL ${TILEGEMM_CHECK_GPU_PROGRAMS})
endfunction()

add_again_on_runtime(blas SOURCES algebra/blas_test.cpp algebra/grouped_batched_test.cpp algebra/stability_test.cpp LIBRARIES test_main gpu_support)
add_again_on_runtime(features SOURCES header_only/automatic_narrow.cu header_only/automatic_grouped.cu products/random_test.cpp
                     LIBRARIES test_main gpu_support)
add_again_on_runtime(release_0_1 SOURCES released/0.1/main.cu released/0.1/maths.cu released/0.1/blas_dense.cu released/0.1/blas_triangular.cu LIBRARIES strict)
add_again_on_runtime(release_0_2 SOURCES released/0.2/main.cu released/0.2/emulation.cu released/0.2/blas.cpp LIBRARIES strict)
