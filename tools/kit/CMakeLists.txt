# `linsparse probe` writes this script, so it is compiled in.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS run_on_npu.py)
file(READ run_on_npu.py probe_script)
file(CONFIGURE OUTPUT run_on_npu.inc CONTENT [[R"python(@probe_script@)python"]] @ONLY)

add_library(linsparse_kit STATIC
  check_cases.cc
  dump_tree.cc
  json_reports.cc
  references.cc
  replay.cc
  results.cc
  text_reports.cc
  write_cases.cc
)
linsparse_configure_target(linsparse_kit)
target_include_directories(linsparse_kit PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(linsparse_kit PUBLIC linsparse_io)
# The time goes in the library, and these files share their heavy headers.
target_compile_options(linsparse_kit PRIVATE $<$<CONFIG:Release>:-O1>)
set_target_properties(linsparse_kit PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
