cmake_minimum_required(VERSION 3.20)
project(hwpolicy_tests C CXX)
find_package(hwpolicy 0.1 REQUIRED)
find_package(GTest REQUIRED)
find_package(Threads REQUIRED)
add_compile_options(-Wall -Wextra -Werror)

add_executable(gates gates.cc)
target_link_libraries(gates hwpolicy::hwpolicy GTest::gtest_main)

add_executable(process process.c)
target_link_libraries(process hwpolicy::hwpolicy Threads::Threads)
