#include "replay/references.h"

#include <algorithm>

#include "io/formats/dump.h"
#include "support/printable.h"
#include "support/text.h"

namespace linsparse::files {
namespace {

using Folders = std::vector<const DumpFolder*>;

/// The folders that these leading numbers reach from `start`. Several may share a number.
Folders descend(const DumpFolder& start, const std::vector<std::string_view>& numbers) {
  Folders reached{&start};
  for (const std::string_view number : numbers) {
    Folders below;
    for (const DumpFolder* folder : reached) {
      const auto [first, last] = folder->children.equal_range(number);
      for (auto child = first; child != last; ++child) below.push_back(child->second);
    }
    reached = std::move(below);
  }
  return reached;
}

/// Where a reference's first number is looked up: in the file's round or, in a tree that was cut
/// short, in each of its ancestors, nearest first.
Folders starting_points(const DumpEntry& entry) {
  const DumpFolder* above_layer = entry.folder->parent;
  while (!leading_number(above_layer->name).empty()) above_layer = above_layer->parent;
  if (above_layer->is_round()) return {above_layer};
  Folders ancestors;
  for (const DumpFolder* folder = entry.folder->parent; folder != nullptr;
       folder = folder->parent) {
    ancestors.push_back(folder);
  }
  return ancestors;
}

[[noreturn]] void fail_reference(const DumpEntry& entry, const std::string& reference,
                                 std::string_view fault) {
  fail_at({entry.path()}, Status::invalid_file, "the reference data={} {}", excerpt(reference),
          fault);
}

}  // namespace

ReferenceReader::Link& ReferenceReader::link_of(const DumpEntry& entry) {
  if (const auto known = links_.find(&entry); known != links_.end()) return known->second;
  Link link;
  link.reference = read_dump(entry.path()).reference;
  return links_[&entry] = std::move(link);
}

/// Of the tensor's two possible files, the one with the bytes; `after` if both or neither have
/// them.
const DumpEntry* ReferenceReader::find_in(const DumpFolder& operation, std::string_view wanted,
                                          const DumpEntry& referrer) {
  const DumpEntry* found = nullptr;
  for (const std::string_view side : {"after", "before"}) {
    const DumpEntry* entry = operation.tensor(side, wanted);
    if (entry == nullptr) continue;
    if (link_of(*entry).reference.empty()) return entry;
    if (found == nullptr || found == &referrer) found = entry;
  }
  return found;
}

const DumpEntry& ReferenceReader::target_of(const DumpEntry& entry) {
  const std::string& reference = link_of(entry).reference;
  std::vector<std::string_view> numbers;
  std::string_view rest = reference;
  while (!leading_number(rest).empty()) {
    numbers.push_back(leading_number(rest));
    rest.remove_prefix(numbers.back().size() + 1);
  }
  const std::string_view wanted = tensor_name(rest);
  if (numbers.empty() || wanted.empty() || rest.find('/') != std::string_view::npos) {
    fail_reference(entry, reference, "is not of the form 0_1_0_outtensor0.bin");
  }

  for (const DumpFolder* start : starting_points(entry)) {
    const DumpEntry* target = nullptr;
    for (const DumpFolder* operation : descend(*start, numbers)) {
      if (operation->problem) throw Error(*operation->problem);
      const DumpEntry* found = find_in(*operation, wanted, entry);
      if (found == nullptr) continue;
      if (target != nullptr) {
        fail_reference(entry, reference,
                       text("fits both {} and {}", printable(target->path().native()),
                            printable(found->path().native())));
      }
      target = found;
    }
    if (target != nullptr) return *target;
  }
  fail_reference(entry, reference,
                 "names no file inside this dump; if this is part of one, give a folder higher up");
}

const DumpEntry& ReferenceReader::origin_of(const DumpEntry& entry, const std::string& reference) {
  const std::lock_guard lock(mutex_);
  links_[&entry].reference = reference;
  std::vector<Link*> chain;
  const DumpEntry* origin = &entry;
  std::optional<Error> problem;
  try {
    for (Link* link = &link_of(entry); !link->reference.empty(); link = &link_of(*origin)) {
      if (link->problem) throw Error(*link->problem);
      if (link->origin != nullptr) {
        origin = link->origin;
        continue;
      }
      // The message names no file, as the first one met would depend on the threads' timing.
      if (link->is_visited) fail(Status::invalid_file, "stored-once references form a cycle");
      link->is_visited = true;
      chain.push_back(link);
      origin = &target_of(*origin);
    }
  } catch (const Error& error) {
    problem = error;
  }
  for (Link* link : chain) {
    link->origin = origin;
    link->problem = problem;
  }
  if (!problem) return *origin;
  if (problem->file() == entry.path()) throw Error(*problem);
  fail_reference(entry, reference, text("leads to no bytes: {}", problem->what()));
}

Tensor ReferenceReader::read(const DumpEntry& entry) {
  DumpFile file = read_dump(entry.path());
  if (file.reference.empty()) return std::move(file.tensor);
  const DumpEntry& origin = origin_of(entry, file.reference);
  // Only the bytes are shared: the type and the shape are the referring file's own.
  return file.holding(read_dump(origin.path()).stored,
                      text("{} (stored in {})", entry.path().native(), origin.path().native()));
}

}  // namespace linsparse::files
