linsparse_add_test(cann_tests linsparse::cann .)
target_link_libraries(cann_tests PRIVATE linsparse::linsparse)

# The example that users copy. Its own CMakeLists.txt is tried by .ci/consumers.
add_executable(cann_example ${PROJECT_SOURCE_DIR}/tools/examples/card_test/linear_sparse_test.cc)
target_link_libraries(cann_example PRIVATE linsparse::cann GTest::gtest_main)
target_compile_options(cann_example PRIVATE -O0)
add_test(NAME cann_example COMMAND cann_example)
