// The benchmark's console output: one line a contest.
#pragma once

#include <benchmark/benchmark.h>

#include <vector>

namespace linsparse::bench {

class Table : public benchmark::BenchmarkReporter {
 public:
  bool ReportContext(const Context& context) override;
  void ReportRuns(const std::vector<Run>& runs) override;
};

}  // namespace linsparse::bench
