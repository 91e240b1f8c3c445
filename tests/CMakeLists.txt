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

linsparse_add_test(linsparse_tests SOURCES
  api/arguments_test.cc
  api/vectors_test.cc
  codec/compress_test.cc
  codec/decompress_test.cc
  engine/product_test.cc
  engine/threads_test.cc
  kernels/dequantize_test.cc
  support/testing.cc
)
# These files share their heavy headers, so as one they compile in a third of the time.
set_target_properties(linsparse_tests PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)

add_subdirectory(kit)
