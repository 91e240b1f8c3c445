#include <utility>

#include "io/formats/dump.h"
#include "linsparse/files/dump.h"
#include "replay/dump_tree.h"
#include "replay/references.h"
#include "support/scan.h"
#include "support/text.h"

namespace linsparse::files {
namespace {

const DumpEntry* find_input(const DumpFolder& operation, int number) {
  const std::string wanted = text("intensor{}", number);
  const DumpEntry* entry = operation.tensor("before", wanted);
  return entry != nullptr ? entry : operation.tensor("after", wanted);
}

}  // namespace

struct Operation::Dump {
  explicit Dump(const Path& root) : tree(root) {}

  DumpTree tree;
  ReferenceReader reader;
};

Operation::Operation(std::shared_ptr<Dump> dump, const DumpFolder& folder, std::string name)
    : dump_(std::move(dump)), folder_(&folder), name_(std::move(name)) {}

void Operation::check_readable() const {
  if (folder_->problem) throw Error(*folder_->problem);
}

const DumpFolder& Operation::folder() const {
  check_readable();
  return *folder_;
}

std::string Operation::kind() const { return std::string(folder_->kind()); }

std::optional<int> Operation::device() const {
  for (const DumpFolder* above = folder_; above != nullptr; above = above->parent) {
    if (above->is_round()) return parse_integer<int>(leading_number(above->parent->name));
  }
  return std::nullopt;
}

std::optional<Path> Operation::parameters_file() const {
  const auto file = folder().files.find(kParamFile);
  return file == folder().files.end() ? std::nullopt : std::optional(file->second.path());
}

bool Operation::has_input(int number) const { return find_input(folder(), number) != nullptr; }

Tensor Operation::input(int number) const {
  if (const DumpEntry* entry = find_input(folder(), number)) return dump_->reader.read(*entry);
  fail_at({folder().path}, Status::invalid_file, "intensor{}.bin is in neither before/ nor after/",
          number);
}

Tensor Operation::output(int number) const {
  const DumpEntry* entry = folder().tensor("after", text("outtensor{}", number));
  if (entry != nullptr) return dump_->reader.read(*entry);
  fail_at({folder().path}, Status::invalid_file, "after/outtensor{}.bin (the output) is missing",
          number);
}

std::vector<Operation> list_operations(const Path& dump) {
  const auto shared = std::make_shared<Operation::Dump>(dump);
  const DumpTree& tree = shared->tree;
  if (!tree.may_hold_tensors()) {
    fail_at({dump}, Status::invalid_file,
            "expected a dump with files such as intensor0.bin, found {}. {}",
            tree.has_statistics() ? "only statistics" : "none", kHowToDump);
  }
  std::vector<Operation> operations;
  for (const DumpFolder* folder : tree.operations()) {
    operations.push_back(
        {shared, *folder,
         folder->path == dump ? folder->name : folder->path.lexically_relative(dump).native()});
  }
  return operations;
}

}  // namespace linsparse::files
