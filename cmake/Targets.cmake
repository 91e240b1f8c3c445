set(LINSPARSE_CXX_STANDARD 17 CACHE STRING "With 20, fmt checks our format strings as they compile")

# Settings shared by every target of this project, and by none of a consumer's.
function(linsparse_configure_target target)
  set_target_properties(${target} PROPERTIES
    CXX_STANDARD ${LINSPARSE_CXX_STANDARD} CXX_EXTENSIONS OFF)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(${target} PRIVATE $<BUILD_INTERFACE:linsparse_fmt>)
  target_compile_options(${target} PRIVATE
    -Wall -Wextra -Wpedantic -Wshadow $<$<BOOL:${LINSPARSE_WERROR}>:-Werror>)

  # These follow CMAKE_CXX_FLAGS and a parent project's options, and so override them. LTO would let
  # a consumer's flags reach our arithmetic, and a unity build would mix our Eigen with the API's.
  target_compile_options(${target} PRIVATE -ffp-contract=off -fno-fast-math -fno-lto)
  set_target_properties(${target} PROPERTIES INTERPROCEDURAL_OPTIMIZATION OFF UNITY_BUILD OFF)
  if(NOT PROJECT_IS_TOP_LEVEL)
    # People call us from debug builds of their own tests.
    target_compile_options(${target} PRIVATE -O3)
  endif()
endfunction()

# Sets a variable to the C++ files directly in some folders.
function(linsparse_glob_sources variable)
  list(TRANSFORM ARGN APPEND /*.cc OUTPUT_VARIABLE patterns)
  file(GLOB sources CONFIGURE_DEPENDS ${patterns})
  list(TRANSFORM sources REPLACE "/\\./" /)
  set(${variable} ${sources} PARENT_SCOPE)
endfunction()
