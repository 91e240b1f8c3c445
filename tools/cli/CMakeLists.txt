linsparse_glob_sources(sources .)
add_executable(linsparse_cli ${sources})
linsparse_configure_target(linsparse_cli)
# As one file, the sources pay for CLI11's header once.
set_target_properties(linsparse_cli PROPERTIES
  OUTPUT_NAME linsparse UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_include_directories(linsparse_cli PRIVATE ${PROJECT_SOURCE_DIR}/tools)
target_link_libraries(linsparse_cli PRIVATE linsparse::files CLI11::CLI11)
