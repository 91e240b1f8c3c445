# Only the Python module and the tests link this library, so it is not installed.
linsparse_glob_sources(sources transformer)
add_library(linsparse_transformer STATIC EXCLUDE_FROM_ALL ${sources})
linsparse_configure_target(linsparse_transformer)
target_link_libraries(linsparse_transformer PUBLIC linsparse)
target_compile_definitions(linsparse_transformer PRIVATE
  $<TARGET_PROPERTY:linsparse,COMPILE_DEFINITIONS>)

# The library has the operator's instruction sets, each with the flags of its quantiser.
get_target_property(operator_sources linsparse SOURCES)
foreach(instruction_set portable avx2 avx512 neon)
  set(model kernels/${instruction_set}/quantizer.cc)
  if(model IN_LIST operator_sources)
    set(source transformer/kernels/${instruction_set}/kernels.cc)
    get_source_file_property(options ${model} COMPILE_OPTIONS)
    target_sources(linsparse_transformer PRIVATE ${source})
    set_source_files_properties(${source} PROPERTIES COMPILE_OPTIONS "${options}")
  endif()
endforeach()
