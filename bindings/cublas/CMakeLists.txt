# libtilegemm_cublas.so, for LD_PRELOAD, and libtilegemm_audit.so, for LD_AUDIT. Neither links cuBLAS.
find_package(CUDAToolkit 12.4 REQUIRED)
configure_file(exports.map.in exports.map @ONLY)

add_library(tilegemm_cublas SHARED call.cpp check.cpp cublaslt.cpp entry_points.cpp handles.cpp peer.cpp report.cpp routines.cpp serve.cpp steps.cpp)
# Assembly names the entry points, which link-time optimisation would lose.
set_target_properties(tilegemm_cublas PROPERTIES INSTALL_RPATH $ORIGIN INTERPROCEDURAL_OPTIMIZATION OFF)
target_compile_features(tilegemm_cublas PRIVATE cxx_std_20)
target_compile_options(tilegemm_cublas PRIVATE $<$<NOT:$<CONFIG:Debug>>:-O2>)
target_link_libraries(tilegemm_cublas PRIVATE tilegemm::runtime CUDA::cudart_static ${CMAKE_DL_LIBS})
target_link_options(tilegemm_cublas PRIVATE LINKER:--version-script=${CMAKE_CURRENT_BINARY_DIR}/exports.map LINKER:-z,nodelete,--hash-style=both)

add_library(tilegemm_audit SHARED audit.c)
target_compile_definitions(tilegemm_audit PRIVATE CUBLAS_MAJOR="${CUDAToolkit_VERSION_MAJOR}")

if(TILEGEMM_INSTALL AND TILEGEMM_RUNTIME)
  install(TARGETS tilegemm_cublas tilegemm_audit)
endif()
