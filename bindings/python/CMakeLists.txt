# The libraries of the wheel. A wheel holds no links, so the runtime is one file with the name that the loader asks for.
if(NOT CUDAToolkit_VERSION_MAJOR EQUAL 13)
  message(FATAL_ERROR "The wheel depends on NVRTC 13, so it needs CUDA 13's toolkit, and this is ${CUDAToolkit_VERSION}")
endif()
get_target_property(soversion tilegemm_runtime SOVERSION)
set_target_properties(tilegemm_runtime PROPERTIES VERSION ${soversion} INSTALL_RPATH "$ORIGIN/../../nvidia/cu13/lib")
install(TARGETS tilegemm_runtime tilegemm_cublas tilegemm_audit LIBRARY DESTINATION lib COMPONENT wheel NAMELINK_SKIP)
