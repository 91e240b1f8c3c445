# Each dependency is the parent project's if it has one, else the installed one, else a pinned
# download. docs/install.md says where the pins come from.
include(FetchContent)
if(POLICY CMP0135)
  cmake_policy(SET CMP0135 NEW)
endif()

# Provides TARGET. Of a download only the headers are used, so that none of its options, tests or
# install rules reach a consumer. Sets <package>_DOWNLOADED to its folder if there was one.
function(linsparse_find_headers package)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "MINIMUM;TARGET;HEADERS;DEFINE;URL;SHA256" "")
  if(TARGET ${arg_TARGET})
    return()
  endif()
  # Without a version, which Eigen would take to rule out its later major versions.
  find_package(${package} QUIET CONFIG)
  if(TARGET ${arg_TARGET} AND ${package}_VERSION VERSION_GREATER_EQUAL arg_MINIMUM)
    message(STATUS "linsparse: using ${package} ${${package}_VERSION}")
    return()
  endif()

  message(STATUS "linsparse: ${package} ${arg_MINIMUM} or later is not installed; fetching it")
  string(TOLOWER linsparse_${package} content)
  FetchContent_Declare(${content}
    URL ${arg_URL} URL_HASH SHA256=${arg_SHA256} SOURCE_SUBDIR headers-only)
  FetchContent_MakeAvailable(${content})
  if(NOT TARGET ${arg_TARGET})
    add_library(${arg_TARGET} INTERFACE IMPORTED)
  endif()
  set_target_properties(${arg_TARGET} PROPERTIES
    INTERFACE_INCLUDE_DIRECTORIES "${${content}_SOURCE_DIR}/${arg_HEADERS}"
    INTERFACE_COMPILE_DEFINITIONS "${arg_DEFINE}")
  set(${package}_DOWNLOADED "${${content}_SOURCE_DIR}" PARENT_SCOPE)
endfunction()

find_package(Threads REQUIRED)

linsparse_find_headers(Eigen3 MINIMUM 3.4 TARGET Eigen3::Eigen HEADERS .
  URL https://gitlab.com/libeigen/eigen/-/archive/5.0.1/eigen-5.0.1.tar.gz
  SHA256 e9c326dc8c05cd1e044c71f30f1b2e34a6161a3b6ecf445d56b53ff1669e3dec)

linsparse_find_headers(fmt MINIMUM 9 TARGET fmt::fmt-header-only
  HEADERS include DEFINE FMT_HEADER_ONLY=1
  URL https://github.com/fmtlib/fmt/archive/12.2.0.tar.gz
  SHA256 8b852bb5aa6e7d8564f9e81394055395dd1d1936d38dfd3a17792a02bebd7af0)

# fmt is compiled into the library under another name, so a consumer may bring any fmt or none.
add_library(linsparse_fmt INTERFACE)
target_link_libraries(linsparse_fmt INTERFACE fmt::fmt-header-only)
target_compile_definitions(linsparse_fmt INTERFACE fmt=linsparse_fmt)

if(LINSPARSE_BUILD_TOOLS)
  linsparse_find_headers(CLI11 MINIMUM 2.1 TARGET CLI11::CLI11 HEADERS include
    URL https://github.com/CLIUtils/CLI11/archive/v2.7.2.tar.gz
    SHA256 46eef3101da70852ec7af026e09d485ccee81813331c8c6052d39344443b83da)
endif()

if(LINSPARSE_BUILD_FILES)
  # Like fmt, RapidJSON is compiled in under another name.
  find_path(RapidJSON_INCLUDE_DIR rapidjson/document.h REQUIRED)
  add_library(linsparse_json INTERFACE)
  target_include_directories(linsparse_json SYSTEM INTERFACE ${RapidJSON_INCLUDE_DIR})
  target_compile_definitions(linsparse_json INTERFACE
    rapidjson=linsparse_rapidjson RAPIDJSON_HAS_STDSTRING=1
    RAPIDJSON_WRITE_DEFAULT_FLAGS=kWriteNanAndInfFlag)
  linsparse_find_headers(nlohmann_json MINIMUM 3.10 TARGET nlohmann_json::nlohmann_json
    HEADERS include
    URL https://github.com/nlohmann/json/archive/v3.12.0.tar.gz
    SHA256 4b92eb0c06d10683f7447ce9406cb97cd4b453be18d7279320f7b2f025c10187)
endif()

if(LINSPARSE_BUILD_TESTS)
  find_package(GTest 1.11 QUIET CONFIG)
  if(NOT TARGET GTest::gmock_main)
    message(STATUS "linsparse: GoogleTest 1.11 or later is not installed; fetching it")
    set(INSTALL_GTEST OFF)
    FetchContent_Declare(googletest
      URL https://github.com/google/googletest/archive/refs/tags/v1.18.0.tar.gz
      URL_HASH SHA256=6e3191c1455468b3fc35a417fb565c1c5071aee1b7e7f85e30cf48a98d37d8b5)
    FetchContent_MakeAvailable(googletest)
  endif()
endif()
