target_sources(linsparse PRIVATE
  cases.cc
  compare.cc
  compare_report.cc
  grades.cc
  identify.cc
  rounding_cases.cc
  weight_cases.cc
)
