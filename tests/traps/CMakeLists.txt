# The right forms in traps.cc must compile, and each mistake must not, for the expected reason.
add_library(traps OBJECT traps.cc)
linsparse_configure_target(traps)
target_link_libraries(traps PRIVATE linsparse::linsparse)

function(linsparse_test_trap trap diagnostic)
  set(folders "$<TARGET_PROPERTY:traps,INCLUDE_DIRECTORIES>")
  add_test(NAME trap_${trap} COMMAND_EXPAND_LISTS COMMAND ${CMAKE_CXX_COMPILER} -std=c++17
    -fsyntax-only -D${trap} "-I$<JOIN:${folders},;-I>" ${CMAKE_CURRENT_SOURCE_DIR}/traps.cc)
  set_tests_properties(trap_${trap} PROPERTIES PASS_REGULAR_EXPRESSION ${diagnostic})
endfunction()

linsparse_test_trap(SIGNED_LITERAL_SCALE "deleted function")
if(CMAKE_CXX_COMPILER_ID MATCHES Clang) # GCC has no way to mark a lifetime.
  foreach(view COMPRESSED MATRIX BYTES BIAS SCALES)
    linsparse_test_trap(DANGLING_${view} "destroyed at the end of the full-expression")
  endforeach()
endif()
