# A GoogleTest program, made of the C++ files in some folders. They share their heavy headers, so
# as one file they compile in a third of the time.
function(linsparse_add_test name library)
  linsparse_glob_sources(sources support ${ARGN})
  add_executable(${name} ${sources})
  linsparse_configure_target(${name})
  set_target_properties(${name} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(${name} PRIVATE ${library} GTest::gmock_main)
  # Test code is cheap to run and slow to optimise.
  target_compile_options(${name} PRIVATE -O0)
  add_test(NAME ${name} COMMAND ${name})
endfunction()

linsparse_add_test(linsparse_tests linsparse::linsparse api codec engine kernels)
linsparse_add_test(testing_tests linsparse::linsparse testing)
linsparse_add_test(transformer_tests linsparse_transformer transformer)
if(LINSPARSE_BUILD_FILES)
  linsparse_add_test(files_tests linsparse::files io checkpoint replay)
  target_link_libraries(files_tests PRIVATE linsparse_json)
endif()

add_subdirectory(traps)
if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  add_subdirectory(plugin)
endif()

if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|aarch64")
  add_test(NAME kernel_symbols COMMAND ${CMAKE_COMMAND} -DNM=${CMAKE_NM}
    "-DOBJECTS=$<JOIN:$<TARGET_OBJECTS:linsparse>,|>|$<JOIN:$<TARGET_OBJECTS:linsparse_transformer>,|>"
    -P ${CMAKE_CURRENT_SOURCE_DIR}/kernels/CheckSymbols.cmake)
endif()

add_test(NAME no_eigen_matrices COMMAND ${CMAKE_COMMAND} -DNM=${CMAKE_NM}
  -DOPERATOR=$<TARGET_FILE:linsparse>
  -DFILES=$<$<TARGET_EXISTS:linsparse_files>:$<TARGET_FILE:linsparse_files>>
  -P ${CMAKE_CURRENT_SOURCE_DIR}/api/CheckMatrices.cmake)

# Too slow for every run; docs/numerics.md and docs/format.md give their results.
foreach(study all_floats bit_flips)
  add_executable(study_${study} EXCLUDE_FROM_ALL studies/${study}.cc)
  linsparse_configure_target(study_${study})
  target_link_libraries(study_${study} PRIVATE linsparse)
endforeach()

# The command line's tests. They need pytest, numpy and safetensors, and fail without them.
if(LINSPARSE_BUILD_TOOLS AND NOT CMAKE_CROSSCOMPILING)
  find_program(LINSPARSE_TEST_PYTHON NAMES python3 python DOC "The Python that runs pytest")
  # Two suites, so that CTest can run them side by side. Their cost makes it start them first.
  set(pytest ${LINSPARSE_TEST_PYTHON} -B -m pytest -p no:cacheprovider -rs)
  add_test(NAME checkpoint_commands COMMAND ${pytest} checkpoint)
  add_test(NAME other_commands
    COMMAND ${pytest} --ignore=checkpoint --ignore=python --ignore=pytorch .)
  set_tests_properties(checkpoint_commands other_commands PROPERTIES
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR} COST 100
    ENVIRONMENT LINSPARSE_CLI=$<TARGET_FILE:linsparse_cli>)
endif()

option(LINSPARSE_BUILD_FUZZERS "Build the libFuzzer targets, with Clang, ASan and UBSan" OFF)
if(LINSPARSE_BUILD_FUZZERS)
  add_subdirectory(fuzz)
endif()
