#include <utility>

#include "io/formats/dump.h"
#include "linsparse/files/case_folders.h"
#include "linsparse/files/dump.h"
#include "linsparse/printable.h"
#include "replay/cases.h"
#include "replay/examine.h"
#include "replay/rerun.h"
#include "support/text.h"

namespace linsparse::files {
namespace {

Results replay_dump(const Path& dump, bool products_only, const Tolerance& tolerance,
                    const Options& options) {
  const std::vector<Operation> operations = list_operations(dump);
  std::vector<std::string> names;
  names.reserve(operations.size());
  for (const Operation& operation : operations) names.push_back(operation.name());
  std::vector<Skip> skips(operations.size());
  Results results = examine_all("operation", names, tolerance, options,
                                [&](Index i, const Options& inner, Result& result) {
                                  operations[i].check_readable();
                                  skips[i] = products_only && operations[i].kind() == kElewise
                                                 ? "no numerics apply to it"
                                                 : rerun(operations[i], tolerance, inner, result);
                                });

  std::vector<Result> all = std::exchange(results.calls, {});
  for (std::size_t i = 0; i < all.size(); ++i) {
    if (const Skip& reason = skips[i]) {
      results.skipped.push_back(
          {all[i].name, printable(operations[i].kind()), std::string(*reason)});
    } else {
      results.calls.push_back(std::move(all[i]));
    }
  }
  if (results.calls.empty()) {
    fail_at({dump}, Status::invalid_file,
            "expected int8 operations, in folders named like 2_LinearSparseOperation, found none "
            "({} skipped). {}",
            results.skipped.size(), kHowToDump);
  }
  return results;
}

}  // namespace

Results replay(const Path& dump, const Tolerance& tolerance, const Options& options) {
  return replay_dump(dump, /*products_only=*/false, tolerance, options);
}

Results identify_folder(const Path& folder, const Options& options) {
  if (holds_cases(folder)) return check_cases(folder, {}, options);
  return replay_dump(folder, /*products_only=*/true, {}, options);
}

}  // namespace linsparse::files
