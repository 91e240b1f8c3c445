#include <algorithm>
#include <utility>

#include "io/formats/dump.h"
#include "linsparse/files/case_folders.h"
#include "linsparse/files/dump.h"
#include "replay/cases.h"
#include "replay/examine.h"
#include "replay/rerun.h"
#include "replay/weights.h"
#include "support/printable.h"
#include "support/text.h"

namespace linsparse::files {
namespace {

/// What is asked beside a plain replay.
struct Request {
  bool products_only = false;  ///< Skip the operations that no numerics apply to.
  const Checkpoint* checkpoint = nullptr;
  std::optional<int> rank = {};
};

Results replay_dump(const Path& dump, const Request& request, const Tolerance& tolerance,
                    const Options& options) {
  const std::vector<Operation> operations = list_operations(dump);
  std::vector<int> ranks;
  std::optional<CheckpointWeights> weights;
  if (request.checkpoint != nullptr) {
    ranks = ranks_of(dump, operations, request.checkpoint->tp(), request.rank);
    weights.emplace(*request.checkpoint, options);
  }

  std::vector<std::string> names;
  names.reserve(operations.size());
  for (const Operation& operation : operations) names.push_back(operation.name());
  std::vector<Skip> skips(operations.size());
  const auto examine = [&](Index i, const Options& inner, Result& result) {
    operations[i].check_readable();
    std::optional<Operands> call;
    skips[i] = request.products_only && operations[i].kind() == kElewise
                   ? "no numerics apply to it"
                   : rerun(operations[i], tolerance, inner, result, call);
    if (!weights || !call) return;
    // It stays an error if the checkpoint lacks a tensor of the layer.
    const Outcome of_output = std::exchange(result.outcome, Outcome::error);
    const WeightSource& source = result.weights.emplace(weights->find(*call, ranks[i], inner));
    result.outcome = source.passed() ? of_output : Outcome::failed;
  };
  Results results = examine_all("operation", names, tolerance, options, examine);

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
  const auto has_weights = [](const Result& call) { return call.weights.has_value(); };
  if (weights && results.passed() &&
      std::none_of(results.calls.begin(), results.calls.end(), has_weights)) {
    fail_at({dump}, Status::invalid_file,
            "has no int8 linear operation, so no weights to compare with the checkpoint. {}",
            kHowToDump);
  }
  return results;
}

}  // namespace

Results replay(const Path& dump, const Tolerance& tolerance, const Options& options) {
  return replay_dump(dump, {}, tolerance, options);
}

Results replay_against(const Path& dump, const Checkpoint& checkpoint, std::optional<int> rank,
                       const Tolerance& tolerance, const Options& options) {
  return replay_dump(dump, {false, &checkpoint, rank}, tolerance, options);
}

Results identify_folder(const Path& folder, const Options& options) {
  if (holds_cases(folder)) return check_cases(folder, {}, options);
  return replay_dump(folder, {/*products_only=*/true}, {}, options);
}

}  // namespace linsparse::files
