cmake_minimum_required(VERSION 3.16)
project(vplan_examples C CXX)
set(CMAKE_CXX_STANDARD 17)

find_package(PkgConfig REQUIRED)
pkg_check_modules(vplan REQUIRED IMPORTED_TARGET vplan)

add_executable(gate gate.c)
target_link_libraries(gate PkgConfig::vplan)

add_executable(query query.cpp)
target_link_libraries(query PkgConfig::vplan)
