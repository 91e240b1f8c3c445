# A project of someone else's. .ci/consumers copies it out of the tree and builds it there.
cmake_minimum_required(VERSION 3.22)
project(consumer LANGUAGES CXX)

if(LINSPARSE_GIT_URL)
  include(FetchContent)
  FetchContent_Declare(linsparse GIT_REPOSITORY ${LINSPARSE_GIT_URL} GIT_TAG ${LINSPARSE_GIT_TAG})
  FetchContent_MakeAvailable(linsparse)
  foreach(target linsparse_cli linsparse_tests)
    if(TARGET ${target})
      message(FATAL_ERROR "linsparse brought in ${target}")
    endif()
  endforeach()
else()
  find_package(linsparse 0.3 REQUIRED)
endif()
find_package(fmt REQUIRED)

add_executable(consumer main.cc)
target_link_libraries(consumer PRIVATE linsparse::linsparse fmt::fmt)

add_executable(files files.cc)
target_link_libraries(files PRIVATE linsparse::files)
