add_executable(block_host_tests block_test.cpp)
target_link_libraries(block_host_tests PRIVATE test_main host_support sanitized)
compile_quickly(block_host_tests)
add_test(NAME block_simulator COMMAND block_host_tests)

as_cuda(block_on_gpu block_test.cpp)
add_executable(block_gpu_tests ${block_on_gpu})
target_link_libraries(block_gpu_tests PRIVATE test_main gpu_support)
add_optional_gpu_test(block_gpu block_gpu_tests)
