# The compiled parts of the wheel.
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module OPTIONAL_COMPONENTS Development.SABIModule)
find_package(nanobind CONFIG REQUIRED)
find_path(dlpack_include dlpack/dlpack.h PATH_SUFFIXES tvm_ffi/3rdparty/dlpack/include NO_CMAKE_SYSTEM_PATH NO_SYSTEM_ENVIRONMENT_PATH REQUIRED)

nanobind_add_module(_native STABLE_ABI NOMINSIZE native/module.cpp)
target_include_directories(_native SYSTEM PRIVATE ${dlpack_include})
target_link_libraries(_native PRIVATE tilegemm::runtime CUDA::cudart_static)
target_link_options(_native PRIVATE LINKER:--exclude-libs,ALL)
set_target_properties(_native PROPERTIES INSTALL_RPATH $ORIGIN/lib)
install(TARGETS _native LIBRARY DESTINATION . COMPONENT wheel)

# A process has one libstdc++, the first that is loaded. The system's may be too old for a conda environment's packages.
include(CheckLinkerFlag)
check_linker_flag(CXX -static-libstdc++ has_static_library)
foreach(library _native tilegemm_runtime tilegemm_cublas)
  target_link_options(${library} PRIVATE "$<$<BOOL:${has_static_library}>:-static-libstdc++;-static-libgcc>")
endforeach()

# A wheel holds no links, so the runtime is one file with the name that the loader asks for.
get_target_property(soversion tilegemm_runtime SOVERSION)
set_target_properties(tilegemm_runtime PROPERTIES VERSION ${soversion} INSTALL_RPATH "$ORIGIN/../../nvidia/cu13/lib")
install(TARGETS tilegemm_runtime tilegemm_cublas tilegemm_audit LIBRARY DESTINATION lib COMPONENT wheel NAMELINK_SKIP)
