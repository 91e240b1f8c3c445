add_library(linsparse_io STATIC
  blob.cc
  dump.cc
  input.cc
  json.cc
  npy.cc
  operands.cc
  output.cc
  printable.cc
  reorder.cc
  safetensors.cc
  system.cc
  temporary.cc
  tensor.cc
  tensor_argument.cc
)
linsparse_configure_target(linsparse_io)
target_include_directories(linsparse_io PUBLIC ${PROJECT_SOURCE_DIR}/tools)
target_link_libraries(linsparse_io PUBLIC linsparse nlohmann_json::nlohmann_json)

# Most of the compile time goes to headers that these files share. Only reorder.cc has hot loops.
set_target_properties(linsparse_io PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_compile_options(linsparse_io PRIVATE $<$<CONFIG:Release>:-O1>)
set_source_files_properties(reorder.cc PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O3>)
