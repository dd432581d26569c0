cmake_minimum_required(VERSION 3.20)
project(released CXX)
set(CMAKE_CXX_STANDARD 14)
find_package(hwpolicy 0.1 REQUIRED)
find_package(GTest REQUIRED)

add_executable(gates gates.cc)
target_link_libraries(gates hwpolicy::hwpolicy GTest::gtest)
add_custom_command(TARGET gates POST_BUILD COMMAND hwpolicy::cli eval --machine cpu cpu)
