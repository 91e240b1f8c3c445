#include "replay/replay.h"

#include <cmath>
#include <limits>
#include <nlohmann/json.hpp>

#include "io/json.h"
#include "linsparse/atb.h"
#include "replay/case_folders.h"
#include "replay/listing.h"
#include "replay/references.h"
#include "support/text.h"

namespace linsparse::files {
namespace {

/// A parameter that the file leaves out keeps its default. A flag may be written as 0 or 1.
template <class T>
void read_parameter(const Json& json, const char* key, T& parameter) {
  const auto value = json.find(key);
  if (value == json.end()) return;
  constexpr bool kIsFlag = std::is_same_v<T, bool>;
  const double number = kIsFlag && value->is_boolean() ? value->get<bool>()
                        : value->is_number()           ? value->get<double>()
                                                       : -1;
  if (number < 0 || number > std::numeric_limits<T>::max() || number != std::floor(number)) {
    fail(Status::invalid_param, "{}: expected {}, found {}", key,
         kIsFlag ? "true or false" : "a small whole number", excerpt(value->dump()));
  }
  parameter = static_cast<T>(number);
}

void check_parameters(const DumpFolder& operation) {
  const auto file = operation.files.find(kParamFile);
  if (file == operation.files.end()) return;
  const Path path = file->second.path();
  const Json json = read_json(path);
  try {
    if (!json.is_object())
      fail(Status::invalid_file, "expected an object, found {}", json.type_name());
    atb::LinearSparseParam param;
    read_parameter(json, "transposeA", param.transposeA);
    read_parameter(json, "transposeB", param.transposeB);
    read_parameter(json, "tilingK", param.tilingK);
    read_parameter(json, "tilingN", param.tilingN);
    const atb::LinearSparseOperation accepted(param);
  } catch (const Error& error) {
    fail(error.status(), "{}: {}", shown(path), error.what());
  }
}

Tensor read_input(const DumpFolder& operation, int number, std::string_view argument,
                  ReferenceReader& reader) {
  const std::string wanted = text("intensor{}", number);
  for (const std::string_view side : {"before", "after"}) {
    if (const DumpEntry* entry = operation.tensor(side, wanted)) return reader.read(*entry);
  }
  fail(Status::invalid_file, "{}.bin ({}) is in neither before/ nor after/", wanted, argument);
}

void replay_operation(const DumpFolder& operation, ReferenceReader& reader,
                      const Tolerance& tolerance, const Options& options, Result& result) {
  if (operation.problem) throw Error(*operation.problem);
  check_parameters(operation);
  const Operands operands{
      read_input(operation, 0, "x", reader), read_input(operation, 1, "weight", reader),
      read_input(operation, 2, "bias", reader), read_input(operation, 3, "deqScale", reader),
      read_input(operation, 4, "compressIdx", reader)};
  const DumpEntry* output = operation.tensor("after", "outtensor0");
  if (output == nullptr) fail(Status::invalid_file, "after/outtensor0.bin (the output) is missing");
  judge(operands, reader.read(*output), tolerance, options, result);
}

Results replay_expecting(std::string_view expectation, const Path& dump, const Tolerance& tolerance,
                         const Options& options) {
  const DumpTree tree(dump);
  if (tree.operations().empty()) {
    fail(Status::invalid_file, "{}: expected {} named like 2_LinearSparseOperation, found none",
         shown(dump), expectation);
  }
  std::vector<std::string> names;
  for (const DumpFolder* operation : tree.operations()) {
    names.push_back(operation->path == dump ? operation->name
                                            : operation->path.lexically_relative(dump).native());
  }
  ReferenceReader reader;
  return examine_all("operation", names, tolerance, options,
                     [&](Index i, const Options& inner, Result& result) {
                       replay_operation(*tree.operations()[i], reader, tolerance, inner, result);
                     });
}

}  // namespace

Results replay(const Path& dump, const Tolerance& tolerance, const Options& options) {
  return replay_expecting("a dump with folders", dump, tolerance, options);
}

Results identify_folder(const Path& folder, const Options& options) {
  if (holds_cases(folder)) return check_cases(folder, {}, options);
  return replay_expecting("case folders, or a dump with folders", folder, {}, options);
}

}  // namespace linsparse::files
