# A test that is written for the card. Copy this folder into your project.
#
#   cmake -B build                 # runs on the CPU, with linsparse installed
#   cmake -B build -DON_CARD=ON    # runs on a 310P, after CANN's and ATB's set_env.sh
cmake_minimum_required(VERSION 3.22)
project(card_test LANGUAGES CXX)

option(ON_CARD "Link CANN and ATB, and not linsparse's emulation of them" OFF)

add_executable(linear_sparse_test linear_sparse_test.cc)
find_package(GTest REQUIRED)
target_link_libraries(linear_sparse_test PRIVATE GTest::gtest_main)

if(ON_CARD)
  target_include_directories(linear_sparse_test PRIVATE
    $ENV{ASCEND_HOME_PATH}/include $ENV{ATB_HOME_PATH}/include)
  target_link_directories(linear_sparse_test PRIVATE
    $ENV{ASCEND_HOME_PATH}/lib64 $ENV{ATB_HOME_PATH}/lib)
  target_link_libraries(linear_sparse_test PRIVATE atb ascendcl)
else()
  find_package(linsparse 0.3 REQUIRED)
  target_link_libraries(linear_sparse_test PRIVATE linsparse::cann)
endif()

enable_testing()
add_test(NAME linear_sparse_test COMMAND linear_sparse_test)
