# Fused calls on values worked out by hand, in the simulator and on the GPU.
add_executable(fusion_host_tests hazards_test.cpp hopper_parts_test.cpp)
target_link_libraries(fusion_host_tests PRIVATE test_main host_support sanitized)
compile_quickly(fusion_host_tests)
add_test(NAME fusion_simulator COMMAND fusion_host_tests)

as_cuda(hazards_on_gpu hazards_test.cpp)
add_executable(fusion_gpu_tests ${hazards_on_gpu} tune_test.cu)
target_link_libraries(fusion_gpu_tests PRIVATE test_main gpu_support)
add_optional_gpu_test(fusion_gpu fusion_gpu_tests)
