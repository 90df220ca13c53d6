# The files in kernels/ register kernel paths, and tests run on every path that they apply to. Those in products/ run
# both in the simulator and on the GPU.
file(GLOB portable_kernels CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} kernels/*.cpp)
file(GLOB gpu_only_kernels CONFIGURE_DEPENDS kernels/*.cu)
file(GLOB automatic_kernels CONFIGURE_DEPENDS kernels/automatic/*.cu)
file(GLOB product_tests CONFIGURE_DEPENDS products/*.cpp)
file(GLOB host_tests CONFIGURE_DEPENDS host/*.cpp)
file(GLOB gpu_tests CONFIGURE_DEPENDS gpu/*.cpp gpu/*.cu)

add_library(support STATIC support/cases.cpp support/families.cpp)
target_include_directories(support PUBLIC .)
target_link_libraries(support PUBLIC strict)

add_library(host_support OBJECT support/trial.cpp)
target_link_libraries(host_support PUBLIC support)

as_cuda(gpu_trial support/trial.cpp)
add_library(gpu_support OBJECT ${gpu_trial} support/cublas_peer.cpp)
target_link_libraries(gpu_support PUBLIC support CUDA::cublas CUDA::cublasLt CUDA::cudart_static)

# The benchmark and the demonstration time these. None may spill registers.
list(FILTER automatic_kernels EXCLUDE REGEX headline)
add_library(headline_kernels OBJECT kernels/automatic/headline.cu)
add_library(automatic_kernels OBJECT ${automatic_kernels})
foreach(target headline_kernels automatic_kernels)
  target_link_libraries(${target} PUBLIC support)
  if(CMAKE_CUDA_ARCHITECTURES STREQUAL 90a-real)
    target_compile_options(${target} PRIVATE -Xptxas=--warn-on-spills,--warning-as-error)
  endif()
endforeach()
mark_gpu_program(automatic_kernels)

add_library(test_main OBJECT support/main.cpp)
target_link_libraries(test_main PUBLIC support Catch2::Catch2)
if(Catch2_FOUND AND Catch2_VERSION VERSION_LESS 3)
  target_compile_definitions(test_main PUBLIC TILEGEMM_CATCH2_V2)
endif()
add_library(product_tests OBJECT ${product_tests})
target_link_libraries(product_tests PUBLIC test_main)
set_source_files_properties(support/main.cpp ${product_tests} ${host_tests} PROPERTIES COMPILE_OPTIONS -O0)

add_executable(host_tests ${host_tests} ${portable_kernels})
target_link_libraries(host_tests PRIVATE test_main product_tests host_support sanitized)
target_include_directories(host_tests SYSTEM PRIVATE ${dlpack_include})
add_test(NAME host COMMAND host_tests ~[products]~[.])
add_test(NAME simulator COMMAND host_tests [products])

as_cuda(gpu_kernels ${portable_kernels})
add_executable(gpu_tests ${gpu_tests} ${gpu_kernels} ${gpu_only_kernels})
target_link_libraries(gpu_tests PRIVATE test_main product_tests gpu_support headline_kernels automatic_kernels)
target_compile_options(gpu_tests PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:--extended-lambda>)
add_optional_gpu_test(gpu gpu_tests)
# These need a fresh process, or more of the machine than any GPU has.
foreach(group first full large emulation devices)
  add_optional_gpu_test(gpu_${group} gpu_tests [${group}])
endforeach()
# What every GPU test does without a GPU is checked on this one, which has no cases.
add_executable(least_gpu_test)
target_link_libraries(least_gpu_test PRIVATE test_main gpu_support)

add_subdirectory(algebra)
add_subdirectory(block)
add_subdirectory(builds)
add_subdirectory(compile)
add_subdirectory(fusion)
add_subdirectory(grouped)
add_subdirectory(narrow)
add_subdirectory(ranks)
add_subdirectory(released)
