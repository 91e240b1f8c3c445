add_executable(linsparse_cli
  checkpoint_commands.cc
  command.cc
  core_commands.cc
  kit_commands.cc
  main.cc
  parser.cc
  progress_bar.cc
  signals.cc
)
linsparse_configure_target(linsparse_cli)
set_target_properties(linsparse_cli PROPERTIES OUTPUT_NAME linsparse)
target_link_libraries(linsparse_cli PRIVATE linsparse_checkpoint linsparse_io linsparse_kit
  CLI11::CLI11)

# Glue, which takes longer to optimise than it ever runs.
target_compile_options(linsparse_cli PRIVATE $<$<CONFIG:Release>:-O1>)
set_source_files_properties(parser.cc PROPERTIES COMPILE_OPTIONS -O0)
