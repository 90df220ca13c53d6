list(GET CUDAToolkit_INCLUDE_DIRS 0 cuda_include)

function(add_check name)
  add_test(NAME compile_${name} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check ${name} ${ARGN})
  set_tests_properties(
    compile_${name} PROPERTIES SKIP_RETURN_CODE 77 ENVIRONMENT
                               "NVCC=${CMAKE_CUDA_COMPILER};CXX=${CMAKE_CXX_COMPILER};CUDA_INCLUDE=${cuda_include}")
endfunction()

foreach(name illegal misuse layers docs default_architecture install runtime archive fetch subdirectory plain_nvcc)
  add_check(${name})
endforeach()
add_test(NAME public_names COMMAND python3 ${CMAKE_CURRENT_SOURCE_DIR}/public_names.py)
set_tests_properties(public_names PROPERTIES SKIP_RETURN_CODE 77)
add_check(required_gpu $<TARGET_FILE:least_gpu_test> $<TARGET_FILE:demo> $<TARGET_FILE:custom_policy>)
if(CMAKE_CUDA_ARCHITECTURES MATCHES 90a)
  add_check(instructions $<TARGET_OBJECTS:headline_kernels>)
endif()
