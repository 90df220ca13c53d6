cmake_minimum_required(VERSION 3.25)
project(consumer LANGUAGES C CXX)
find_package(tilegemm REQUIRED)

add_executable(typed typed.cpp)
add_executable(ahead ahead.c)
foreach(program typed ahead)
  target_link_libraries(${program} PRIVATE tilegemm::runtime)
endforeach()
