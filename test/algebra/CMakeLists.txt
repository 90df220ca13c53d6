# These run both in the simulator and on the GPU.
set(portable list_test.cpp products_test.cpp solves_test.cpp)
set_source_files_properties(blas_test.cpp PROPERTIES COMPILE_OPTIONS -O0)

add_executable(algebra_host_tests ${portable})
target_link_libraries(algebra_host_tests PRIVATE test_main host_support sanitized)
compile_quickly(algebra_host_tests)
add_test(NAME algebra_simulator COMMAND algebra_host_tests)

as_cuda(portable_on_gpu ${portable})
add_executable(algebra_gpu_tests ${portable_on_gpu} automatic_test.cu)
target_link_libraries(algebra_gpu_tests PRIVATE test_main gpu_support)
add_optional_gpu_test(algebra_gpu algebra_gpu_tests)
add_optional_gpu_test(algebra_gpu_full algebra_gpu_tests [full])

# A newer GPU's driver compiles this for itself.
as_cuda(solves_on_gpu list_test.cpp solves_test.cpp)
add_executable(algebra_sm75 ${solves_on_gpu})
set_target_properties(algebra_sm75 PROPERTIES CUDA_ARCHITECTURES 75)
target_link_libraries(algebra_sm75 PRIVATE test_main gpu_support)
add_optional_gpu_test(algebra_sm75 algebra_sm75)

add_executable(blas_tests blas_test.cpp grouped_batched_test.cpp stability_test.cpp)
target_link_libraries(blas_tests PRIVATE test_main gpu_support tilegemm::compiled)
add_optional_gpu_test(blas blas_tests)

as_cuda(blas_from_headers blas_test.cpp)
add_executable(blas_header_tests ${blas_from_headers})
target_link_libraries(blas_header_tests PRIVATE test_main gpu_support)
add_optional_gpu_test(blas_headers blas_header_tests)

add_library(netlib_blas SHARED netlib.cpp)
target_link_libraries(netlib_blas PRIVATE strict tilegemm::compiled CUDA::cudart_static)
add_gpu_test(netlib ${CMAKE_CURRENT_SOURCE_DIR}/netlib $<TARGET_FILE:netlib_blas>)
