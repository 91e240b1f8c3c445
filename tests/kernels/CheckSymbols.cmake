# Fails if an object built for one instruction set defines a weak function, since the linker could
# then hand that copy to code that runs on any CPU.
string(REPLACE "|" ";" objects "${OBJECTS}")
list(FILTER objects INCLUDE REGEX "/kernels/(avx2|avxvnni|avx512|neon)/")
if(NOT objects)
  message(FATAL_ERROR "no kernel objects were given")
endif()
execute_process(COMMAND ${NM} ${objects} OUTPUT_VARIABLE symbols COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL " W _Z[^\n]*" weak "${symbols}")
if(weak)
  message(FATAL_ERROR "weak functions in kernel objects: ${weak}")
endif()
