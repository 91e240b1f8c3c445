cmake_minimum_required(VERSION 3.22)
project(linsparse VERSION 0.1.0 LANGUAGES CXX
        DESCRIPTION "Ascend's LinearSparse operator on a CPU, bit for bit")

option(LINSPARSE_BUILD_TOOLS "Build the command-line tool and examples" ${PROJECT_IS_TOP_LEVEL})
option(LINSPARSE_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(LINSPARSE_BUILD_PYTHON "Build the Python module" OFF)
option(LINSPARSE_BUILD_BENCH "Build the benchmark, which needs oneDNN and libzstd" OFF)
option(LINSPARSE_WERROR "Treat warnings as errors" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

include(cmake/Dependencies.cmake)
include(cmake/Targets.cmake)

add_subdirectory(src)
if(LINSPARSE_BUILD_TOOLS)
  add_subdirectory(tools)
endif()
if(LINSPARSE_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
