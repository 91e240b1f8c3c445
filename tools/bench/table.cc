#include "table.h"

#include <ostream>

#include "support/text.h"

namespace linsparse::bench {
namespace {

struct Column {
  const char* counter;
  const char* heading;
  int decimals;
};

constexpr Column kColumns[] = {{"ours_ms", "ours ms", 4},     {"peer_ms", "peer ms", 4},
                               {"ratio", "ratio", 2},         {"gb_per_s", "GB/s", 2},
                               {"peak_percent", "% peak", 0}, {"bandwidth_percent", "% memory", 0}};

}  // namespace

bool Table::ReportContext(const Context& context) {
  PrintBasicContext(&GetOutputStream(), context);
  GetOutputStream() << text("\n{:<38}", "contest/weights/k x n/m");
  for (const Column& column : kColumns) GetOutputStream() << text("{:>10}", column.heading);
  GetOutputStream() << '\n';
  return true;
}

void Table::ReportRuns(const std::vector<Run>& runs) {
  for (const Run& run : runs) {
    GetOutputStream() << text("{:<38}", run.run_name.function_name);
    for (const Column& column : kColumns) {
      const auto found = run.counters.find(column.counter);
      GetOutputStream() << (found == run.counters.end()
                                ? text("{:>10}", "")
                                : text("{:>10.{}f}", found->second.value, column.decimals));
    }
    GetOutputStream() << "  " << run.report_label << '\n' << std::flush;
  }
}

}  // namespace linsparse::bench
