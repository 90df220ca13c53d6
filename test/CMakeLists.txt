# The files in paths/ and header_only/ register kernel paths, and the tests in products/ run on every path that they
# apply to, both in the simulator and on the GPU.
file(GLOB data_paths CONFIGURE_DEPENDS paths/*.cpp)
file(GLOB portable_paths CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} header_only/*.cpp)
file(GLOB automatic_features CONFIGURE_DEPENDS header_only/automatic_*.cu)
file(GLOB automatic_kernels CONFIGURE_DEPENDS header_only/automatic/*.cu)
file(GLOB product_tests CONFIGURE_DEPENDS products/*.cpp)
file(GLOB simulator_tests CONFIGURE_DEPENDS simulator/*_test.cpp)
file(GLOB host_tests CONFIGURE_DEPENDS host/*.cpp)
file(GLOB gpu_tests CONFIGURE_DEPENDS gpu/*.cpp gpu/*.cu)

add_library(support STATIC support/cases.cpp support/describe.cpp support/families.cpp support/product.cpp)
target_include_directories(support PUBLIC .)
target_link_libraries(support PUBLIC strict)
option(BENCH_ON_RUNTIME "For a build of the benchmark alone: send its automatic calls to libtilegemm.so" OFF)
if(BENCH_ON_RUNTIME)
  target_link_libraries(support PUBLIC tilegemm::runtime)
endif()

add_library(host_support OBJECT support/memory.cpp support/trial.cpp)
target_link_libraries(host_support PUBLIC support)
set_source_files_properties(support/trial.cpp PROPERTIES COMPILE_OPTIONS -O2)

as_cuda(on_gpu support/memory.cpp support/trial.cpp)
add_library(gpu_support OBJECT ${on_gpu} support/cublas_peer.cpp)
target_link_libraries(gpu_support PUBLIC support CUDA::cublas CUDA::cublasLt CUDA::cudart_static)

# The benchmark and the demonstration time these. None may spill registers.
list(FILTER automatic_kernels EXCLUDE REGEX headline)
add_library(headline_kernels OBJECT header_only/automatic/headline.cu)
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

# Paths that are data use the runtime library's inner parts, which it does not export.
add_library(erased OBJECT support/erased.cpp)
target_include_directories(erased PUBLIC ${PROJECT_SOURCE_DIR}/bindings/c)
target_link_libraries(erased PUBLIC support CUDA::cudart_static ${CMAKE_DL_LIBS} INTERFACE $<TARGET_OBJECTS:tilegemm_runtime>)
target_link_options(erased INTERFACE LINKER:-rpath,${CUDAToolkit_LIBRARY_DIR})
add_dependencies(erased tilegemm_runtime)
add_library(data_paths OBJECT ${data_paths})
target_link_libraries(data_paths PUBLIC erased)
add_library(simulated_source OBJECT support/simulated_source.cpp)
add_library(nvrtc_source OBJECT support/nvrtc_source.cpp)
target_link_libraries(simulated_source PUBLIC erased)
target_link_libraries(nvrtc_source PUBLIC erased)

add_executable(write_kernels support/write_kernels.cpp)
target_link_libraries(write_kernels PRIVATE data_paths erased simulated_source host_support)
set(simulated_kernels 1 2 3 4 5 6)
list(TRANSFORM simulated_kernels REPLACE .+ simulated_kernels_\\0.cpp)
add_custom_command(OUTPUT ${simulated_kernels} COMMAND write_kernels ${simulated_kernels} DEPENDS write_kernels)

add_executable(simulator_tests ${simulator_tests} ${portable_paths} ${simulated_kernels})
target_link_libraries(simulator_tests PRIVATE test_main product_tests data_paths erased simulated_source host_support sanitized)
foreach(group random hazards emulation)
  add_test(NAME simulator_${group} COMMAND simulator_tests [${group}])
endforeach()

# Faults are planted in a copy of the headers.
file(GLOB_RECURSE headers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/include/*)
set(faults python3 ${CMAKE_CURRENT_SOURCE_DIR}/simulator/faults.py)
add_custom_command(OUTPUT planted/tilegemm/engine/wgmma/kernel.cuh COMMAND ${faults} plant ${PROJECT_SOURCE_DIR}/include planted
                   DEPENDS simulator/faults.py ${headers})
add_executable(faulty_kernels simulator/faulty_kernels.cpp planted/tilegemm/engine/wgmma/kernel.cuh)
target_include_directories(faulty_kernels BEFORE PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/planted)
target_link_libraries(faulty_kernels PRIVATE host_support)
add_test(NAME simulator_faults COMMAND ${faults} check $<TARGET_FILE:faulty_kernels>)

add_executable(host_tests ${host_tests})
target_link_libraries(host_tests PRIVATE test_main host_support sanitized)
target_include_directories(host_tests SYSTEM PRIVATE ${dlpack_include})
add_test(NAME host COMMAND host_tests)

# These take much longer to optimise than they would save.
set_source_files_properties(support/main.cpp support/erased.cpp support/write_kernels.cpp simulator/faulty_kernels.cpp ${data_paths} ${portable_paths} ${product_tests}
                            ${simulator_tests} ${simulated_kernels} ${host_tests} PROPERTIES COMPILE_OPTIONS -O0)

as_cuda(gpu_paths ${portable_paths})
add_executable(gpu_tests ${gpu_tests} ${gpu_paths} ${automatic_features})
target_link_libraries(gpu_tests PRIVATE test_main product_tests data_paths erased nvrtc_source gpu_support headline_kernels automatic_kernels)
target_compile_options(gpu_tests PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:--extended-lambda>)
add_optional_gpu_test(gpu_precompile gpu_tests [precompile])
add_optional_gpu_test(gpu gpu_tests)
add_gpu_test(gpu_agrees_with_simulator sh -c "${if_built}" $<TARGET_FILE:gpu_tests> ${CMAKE_CURRENT_SOURCE_DIR}/simulator/compare_digests
             $<TARGET_FILE:gpu_tests> $<TARGET_FILE:simulator_tests>)
set(on_data_paths gpu gpu_agrees_with_simulator)
# These need a fresh process, or more of the machine than any GPU has.
foreach(group first full large emulation devices)
  add_optional_gpu_test(gpu_${group} gpu_tests [${group}])
  list(APPEND on_data_paths gpu_${group})
endforeach()
set_tests_properties(${on_data_paths} PROPERTIES DEPENDS gpu_precompile)
set_tests_properties(gpu_precompile ${on_data_paths} PROPERTIES ENVIRONMENT TILEGEMM_CACHE=${CMAKE_CURRENT_BINARY_DIR}/cache)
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
add_subdirectory(plans)
add_subdirectory(ranks)
add_subdirectory(released)
add_subdirectory(runtime)
