# libtilegemm.so. It holds no kernels, so a host compiler builds it.
find_package(CUDAToolkit 12.4 REQUIRED)
find_package(Threads REQUIRED)
include(embed.cmake)
tilegemm_embed_headers(headers)

add_library(tilegemm_runtime SHARED cache.cpp compiler.cpp from_c.cpp interface.cpp kernel_source.cpp kernels.cpp tuning.cpp ${headers})
add_library(tilegemm::runtime ALIAS tilegemm_runtime)
# NVRTC is looked for beside the library, and then in the toolkit that built it.
set_target_properties(
  tilegemm_runtime PROPERTIES OUTPUT_NAME tilegemm EXPORT_NAME runtime VERSION ${PROJECT_VERSION} SOVERSION 1 INTERPROCEDURAL_OPTIMIZATION OFF
                              BUILD_RPATH "${CUDAToolkit_LIBRARY_DIR}" INSTALL_RPATH "$ORIGIN;${CUDAToolkit_LIBRARY_DIR}")
target_compile_features(tilegemm_runtime PRIVATE cxx_std_20)
target_compile_options(tilegemm_runtime PRIVATE $<$<NOT:$<CONFIG:Debug>>:-O2> -fno-semantic-interposition)
# A call clears and copies many structs of a few hundred bytes, and GCC's string instructions are slow to start.
if(CMAKE_SYSTEM_PROCESSOR MATCHES x86_64)
  target_compile_options(tilegemm_runtime PRIVATE $<$<CXX_COMPILER_ID:GNU>:-mstringop-strategy=libcall>)
endif()
# A header-only file gives up some speed on the host to compile sooner. The library is compiled once.
target_compile_definitions(tilegemm_runtime PRIVATE TILEGEMM_OUTLINE= INTERFACE TILEGEMM_RUNTIME)
target_include_directories(tilegemm_runtime PRIVATE . PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)
target_link_libraries(tilegemm_runtime PRIVATE CUDA::cudart_static Threads::Threads ${CMAKE_DL_LIBS})
# Its threads' remembered plans, and its kernels, outlive a dlclose.
target_link_options(tilegemm_runtime PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map LINKER:-z,nodelete)
tilegemm_serve_cxx(tilegemm_runtime)

if(TILEGEMM_INSTALL AND TILEGEMM_RUNTIME)
  include(GNUInstallDirs)
  install(TARGETS tilegemm_runtime EXPORT tilegemm-runtime)
  install(EXPORT tilegemm-runtime NAMESPACE tilegemm:: DESTINATION share/cmake/tilegemm)
  file(RELATIVE_PATH pc_to_prefix /${CMAKE_INSTALL_LIBDIR}/pkgconfig /)
  configure_file(tilegemm.pc.in tilegemm.pc @ONLY)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/tilegemm.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endif()
