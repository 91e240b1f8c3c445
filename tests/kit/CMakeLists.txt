linsparse_add_test(kit_test SOURCES
  cases_test.cc
  compare_test.cc
  faulty_backend.cc
  identify_test.cc
  suite_test.cc
)
set_target_properties(kit_test PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
