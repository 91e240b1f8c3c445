if(NOT CMAKE_CXX_COMPILER_ID MATCHES Clang OR NOT LINSPARSE_BUILD_TOOLS)
  message(FATAL_ERROR "LINSPARSE_BUILD_FUZZERS needs Clang and LINSPARSE_BUILD_TOOLS")
endif()

# Everything that links the library is instrumented too.
set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)
target_compile_options(linsparse PUBLIC ${sanitizers} -gline-tables-only
  -fsanitize-ignorelist=${CMAKE_CURRENT_SOURCE_DIR}/ignored.txt)
target_link_options(linsparse PUBLIC ${sanitizers})

option(LINSPARSE_FUZZ_COVERAGE "Guide the fuzzers; a run of their seeds alone is faster without" ON)
if(LINSPARSE_FUZZ_COVERAGE)
  target_link_options(linsparse PUBLIC -fsanitize=fuzzer-no-link)
  target_compile_options(linsparse PUBLIC -fsanitize=fuzzer-no-link)
  # Tracing comparisons finds a header's keywords, but only slows loops over weights.
  set(no_tracing -fno-sanitize-coverage=trace-cmp)
  target_compile_options(linsparse PRIVATE ${no_tracing})
  set_source_files_properties(compress_fuzzer.cc weight_fuzzer.cc PROPERTIES
    COMPILE_OPTIONS ${no_tracing})
endif()

add_test(NAME fuzz_seeds
  COMMAND ${LINSPARSE_TEST_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/write_seeds.py seeds)
set_tests_properties(fuzz_seeds PROPERTIES FIXTURES_SETUP seeds)

add_custom_target(fuzzers)
function(linsparse_add_fuzzer name)
  add_executable(fuzz_${name} ${name}_fuzzer.cc)
  linsparse_configure_target(fuzz_${name})
  target_compile_options(fuzz_${name} PRIVATE -O1 -fsanitize=fuzzer-no-link)
  target_link_libraries(fuzz_${name} PRIVATE linsparse::files linsparse_json)
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  add_dependencies(fuzzers fuzz_${name})
  add_test(NAME fuzz_${name} COMMAND fuzz_${name} -runs=0 seeds/${name})
  set_tests_properties(fuzz_${name} PROPERTIES FIXTURES_REQUIRED seeds)
endfunction()

linsparse_add_fuzzer(compress)
linsparse_add_fuzzer(description)
linsparse_add_fuzzer(dump)
linsparse_add_fuzzer(json)
linsparse_add_fuzzer(npy)
linsparse_add_fuzzer(safetensors)
linsparse_add_fuzzer(weight)
