add_library(linsparse_checkpoint STATIC
  assembly.cc
  cast.cc
  checkpoint.cc
  checks.cc
  config.cc
  convert.cc
  description.cc
  extract.cc
  faults.cc
  layers.cc
  layout.cc
  model.cc
  other_files.cc
  plan.cc
  report.cc
  sharding.cc
  verify.cc
)
linsparse_configure_target(linsparse_checkpoint)
target_link_libraries(linsparse_checkpoint PUBLIC linsparse_io)

# As one file, they pay for their headers once. Only cast.cc has hot loops.
set_target_properties(linsparse_checkpoint PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_compile_options(linsparse_checkpoint PRIVATE $<$<CONFIG:Release>:-O1>)
set_source_files_properties(cast.cc PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O3>)
