# With every symbol hidden, `dlclose` really unmaps a plugin.
add_library(test_plugin MODULE plugin.cc)
linsparse_configure_target(test_plugin)
set_target_properties(test_plugin PROPERTIES CXX_VISIBILITY_PRESET hidden)
target_link_libraries(test_plugin PRIVATE linsparse)
target_link_options(test_plugin PRIVATE LINKER:--exclude-libs,ALL)

add_executable(test_plugin_host host.cc)
linsparse_configure_target(test_plugin_host)
target_link_libraries(test_plugin_host PRIVATE ${CMAKE_DL_LIBS})
add_test(NAME plugin_unloads COMMAND test_plugin_host $<TARGET_FILE:test_plugin>)
