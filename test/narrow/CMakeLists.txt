# Narrow calls on values worked out by hand and on the whole range of scales, in the simulator and on the GPU.
set(portable hazards_test.cpp ranges_test.cpp)
add_executable(narrow_host_tests ${portable})
target_link_libraries(narrow_host_tests PRIVATE test_main host_support sanitized)
compile_quickly(narrow_host_tests)
add_test(NAME narrow_simulator COMMAND narrow_host_tests)

as_cuda(portable_on_gpu ${portable})
add_executable(narrow_gpu_tests ${portable_on_gpu} hopper_ranges_test.cu cublaslt_test.cpp)
target_link_libraries(narrow_gpu_tests PRIVATE narrow_calls test_main gpu_support)
add_optional_gpu_test(narrow_gpu narrow_gpu_tests)

foreach(architecture 75 80 89)
  add_executable(narrow_sm${architecture} ../header_only/older.cu)
  set_target_properties(narrow_sm${architecture} PROPERTIES CUDA_ARCHITECTURES ${architecture})
  target_link_libraries(narrow_sm${architecture} PRIVATE product_tests test_main gpu_support)
  add_optional_gpu_test(narrow_sm${architecture} narrow_sm${architecture} "* random products are right")
endforeach()
