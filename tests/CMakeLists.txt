# A GoogleTest program: linsparse_add_test(NAME SOURCES ... [LIBRARIES ...]).
function(linsparse_add_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  add_executable(${name} ${arg_SOURCES})
  linsparse_configure_target(${name})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(${name} PRIVATE linsparse GTest::gmock_main ${arg_LIBRARIES})
  # Test code is cheap to run and slow to optimise.
  target_compile_options(${name} PRIVATE -O0)
  add_test(NAME ${name} COMMAND ${name})
endfunction()

add_subdirectory(kit)
