# Fails if a library makes an Eigen matrix. The linker may swap an inline function of ours for a
# consumer's copy, which has another allocator and, under another compiler, other closures.
execute_process(COMMAND ${NM} ${OPERATOR} ${FILES} OUTPUT_VARIABLE symbols
  COMMAND_ERROR_IS_FATAL ANY)
if(symbols MATCHES "(6detail6filled|N5Eigen6Matrix)[^\n]*")
  message(FATAL_ERROR "a library has the symbol …${CMAKE_MATCH_0}")
endif()
