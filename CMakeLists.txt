cmake_minimum_required(VERSION 3.25)
file(STRINGS include/tilegemm/core/version.hpp tilegemm_version REGEX "VERSION_(MAJOR|MINOR|PATCH) [0-9]+$")
string(REGEX MATCHALL "[0-9]+" tilegemm_version "${tilegemm_version}")
list(JOIN tilegemm_version . tilegemm_version)
project(tilegemm VERSION ${tilegemm_version} DESCRIPTION "Header-only CUDA GEMM templates" LANGUAGES NONE)

include(cmake/tilegemm-standard.cmake)
add_library(tilegemm INTERFACE)
add_library(tilegemm::tilegemm ALIAS tilegemm)
target_include_directories(tilegemm INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                              $<INSTALL_INTERFACE:include>)
tilegemm_require_cxx20(tilegemm)

option(TILEGEMM_INSTALL "Generate install rules" ${PROJECT_IS_TOP_LEVEL})
if(TILEGEMM_INSTALL)
  include(cmake/install.cmake)
endif()

if(PROJECT_IS_TOP_LEVEL)
  option(BUILD_TESTING "Build the tests, the benchmark and the examples" ON)
  if(BUILD_TESTING)
    include(cmake/development.cmake)
    enable_testing()
    add_subdirectory(test)
    add_subdirectory(bench)
    add_subdirectory(examples)
    add_custom_target(without_gpu)
    add_dependencies(without_gpu host_tests block_host_tests fusion_host_tests grouped_host_tests narrow_host_tests release_0_1_host demo_simulated
                     demo square least_gpu_test)
  endif()
endif()

include(cmake/tilegemm-compiled.cmake)
tilegemm_add_compiled()
