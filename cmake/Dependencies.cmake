# Each dependency is the parent project's if it has one, else the installed one, else a pinned
# download. docs/install.md says where the pins come from.
include(FetchContent)
if(POLICY CMP0135)
  cmake_policy(SET CMP0135 NEW)
endif()

function(linsparse_refuse_download package url)
  set(apt libeigen3-dev libfmt-dev libcli11-dev rapidjson-dev)
  set(conda eigen fmt cli11 rapidjson)
  if(LINSPARSE_BUILD_TESTS)
    list(APPEND apt libgtest-dev libgmock-dev)
    list(APPEND conda gtest gmock)
  endif()
  list(JOIN apt " " apt)
  list(JOIN conda " " conda)
  message(FATAL_ERROR "linsparse needs ${package}, which is not installed, and ${url} cannot be "
    "reached. Run either of these, and try again:\n"
    "  sudo apt-get install ${apt}\n"
    "  conda install -c conda-forge ${conda}\n")
endfunction()

# Declares CONTENT for FetchContent, whose own download would retry for minutes on a host that never
# answers. Further arguments go to FetchContent_Declare.
function(linsparse_download package content url sha256)
  string(TOUPPER FETCHCONTENT_SOURCE_DIR_${content} own_copy)
  set(archive ${FETCHCONTENT_BASE_DIR}/${content}.tar.gz)
  if(EXISTS ${archive})
    file(SHA256 ${archive} found)
  endif()
  if(NOT ${own_copy} AND NOT FETCHCONTENT_FULLY_DISCONNECTED AND NOT found STREQUAL sha256)
    message(STATUS "linsparse: ${package} is not installed; fetching it")
    set(download COMMAND ${CMAKE_COMMAND} -DURL=${url} -DFILE=${archive}
      -P ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/Download.cmake RESULT_VARIABLE failure ERROR_QUIET)
    execute_process(${download} TIMEOUT 10)
    if(failure MATCHES timeout AND EXISTS ${archive})
      file(SIZE ${archive} arrived)
      if(arrived) # The link is slow, but alive.
        execute_process(${download} TIMEOUT 600)
      endif()
    endif()
    if(failure)
      linsparse_refuse_download("${package}" ${url})
    endif()
  endif()
  FetchContent_Declare(${content} URL ${archive} URL_HASH SHA256=${sha256} ${ARGN})
endfunction()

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

  string(TOLOWER linsparse_${package} content)
  linsparse_download("${package} ${arg_MINIMUM} or later" ${content} ${arg_URL} ${arg_SHA256}
    SOURCE_SUBDIR headers-only)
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

# RapidJSON 1.1.0 itself has a variable where its later snapshots have a target.
if(NOT TARGET RapidJSON)
  find_package(RapidJSON QUIET CONFIG)
endif()
if(RAPIDJSON_INCLUDE_DIRS AND NOT TARGET RapidJSON)
  add_library(RapidJSON INTERFACE IMPORTED)
  target_include_directories(RapidJSON INTERFACE ${RAPIDJSON_INCLUDE_DIRS})
endif()

# Unless the tools or the user want it, linsparse::files is on offer only where it takes no download.
if(LINSPARSE_BUILD_TOOLS OR (NOT DEFINED LINSPARSE_BUILD_FILES AND TARGET RapidJSON))
  set(LINSPARSE_BUILD_FILES ON)
endif()

if(LINSPARSE_BUILD_FILES)
  linsparse_find_headers(RapidJSON MINIMUM 1.1 TARGET RapidJSON HEADERS include
    URL https://github.com/Tencent/rapidjson/archive/24b5e7a8b27f42fa16b96fc70aade9106cf7102f.tar.gz
    SHA256 2d2601a82d2d3b7e143a3c8d43ef616671391034bc46891a9816b79cf2d3e7a8)
  # Under another name, like fmt.
  add_library(linsparse_json INTERFACE)
  target_link_libraries(linsparse_json INTERFACE RapidJSON)
  target_compile_definitions(linsparse_json INTERFACE rapidjson=linsparse_rapidjson
    RAPIDJSON_HAS_STDSTRING=1 RAPIDJSON_WRITE_DEFAULT_FLAGS=kWriteNanAndInfFlag)
endif()

if(LINSPARSE_BUILD_TOOLS)
  linsparse_find_headers(CLI11 MINIMUM 2.1 TARGET CLI11::CLI11 HEADERS include
    URL https://github.com/CLIUtils/CLI11/archive/v2.7.2.tar.gz
    SHA256 46eef3101da70852ec7af026e09d485ccee81813331c8c6052d39344443b83da)
endif()

if(LINSPARSE_BUILD_TESTS)
  find_package(GTest 1.11 QUIET CONFIG)
  if(NOT TARGET GTest::gmock_main)
    set(INSTALL_GTEST OFF)
    linsparse_download("GoogleTest 1.11 or later" googletest
      https://github.com/google/googletest/archive/refs/tags/v1.18.0.tar.gz
      6e3191c1455468b3fc35a417fb565c1c5071aee1b7e7f85e30cf48a98d37d8b5)
    FetchContent_MakeAvailable(googletest)
  endif()
endif()
