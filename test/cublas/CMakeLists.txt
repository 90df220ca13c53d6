# The drop-in. The Python tests beside this need the wheel, which .ci/run builds.
add_executable(cublas_host_tests difference_test.cpp)
target_link_libraries(cublas_host_tests PRIVATE test_main host_support)
target_compile_options(cublas_host_tests PRIVATE -O0)
add_test(NAME cublas_host COMMAND cublas_host_tests)

add_executable(cublas_handle_tests handles_test.cpp)
target_link_libraries(cublas_handle_tests PRIVATE test_main gpu_support)
target_compile_options(cublas_handle_tests PRIVATE -O0)
mark_gpu_program(cublas_handle_tests)

add_library(netlib_cublas SHARED ../algebra/netlib.cpp)
target_compile_definitions(netlib_cublas PRIVATE THROUGH_CUBLAS)
target_link_libraries(netlib_cublas PRIVATE strict CUDA::cublas CUDA::cudart_static)

function(add_served_test name routines)
  add_gpu_test(${name} ${CMAKE_CURRENT_SOURCE_DIR}/served $<TARGET_FILE:tilegemm_cublas> "${routines}" ${ARGN})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT TILEGEMM_CACHE=${PROJECT_BINARY_DIR}/test/runtime/cache)
endfunction()

add_served_test(cublas_handles "Sgemm_v2 Sgemm_v2_64 Strsm LtMatmul" $<TARGET_FILE:cublas_handle_tests>)
add_served_test(cublas_lists "SgemmGroupedBatched DgemmGroupedBatched_64 GemmGroupedBatchedEx" $<TARGET_FILE:blas_on_runtime> [grouped_in_cublas])
# Its oracle's calls, with every flag.
add_served_test(cublas_flags "ZgemmBatched ZgemmStrided Zsymm Zhemm Zsyrkx Zherkx Zher2k Ztrmm Ztrsm" $<TARGET_FILE:blas_on_runtime> *complex\ double)
add_served_test(cublas_netlib "Sgemm Dsymm Dsyr2k Cherk Ctrmm Zher2k Ztrsm" env TILEGEMM_CHECK=0 TILEGEMM_REPORT=1 ${CMAKE_CURRENT_SOURCE_DIR}/../algebra/netlib $<TARGET_FILE:netlib_cublas>)
