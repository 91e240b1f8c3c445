# linsparse::cann. Its headers have the vendor's names, so only those who link it get their folder.
linsparse_glob_sources(sources . device operations)
add_library(linsparse_cann STATIC ${sources})
add_library(linsparse::cann ALIAS linsparse_cann)
linsparse_configure_target(linsparse_cann)
set_target_properties(linsparse_cann PROPERTIES EXPORT_NAME cann)
target_include_directories(linsparse_cann PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include/linsparse-cann>)
target_link_libraries(linsparse_cann PRIVATE linsparse Threads::Threads
  INTERFACE "$<$<LINK_LANGUAGE:C>:stdc++;m>")
if(NOT PROJECT_IS_TOP_LEVEL AND NOT LINSPARSE_INSTALL)
  set_target_properties(linsparse_cann PROPERTIES EXCLUDE_FROM_ALL ON) # Built once it is linked.
endif()
