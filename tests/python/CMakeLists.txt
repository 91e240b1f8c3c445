find_package(Python REQUIRED COMPONENTS Interpreter)
add_test(NAME python_module COMMAND ${Python_EXECUTABLE} -B -m pytest -p no:cacheprovider .
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
set_tests_properties(python_module PROPERTIES ENVIRONMENT
  "LINSPARSE_CLI=$<TARGET_FILE:linsparse_cli>;PYTHONPATH=${PROJECT_BINARY_DIR}/python")
