// Reading the tensors that msprobe dumps from ATB, and rerunning what the device did
// (docs/devices.md).
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "linsparse/files/path.h"
#include "linsparse/files/results.h"
#include "linsparse/files/tensor.h"

namespace linsparse::files {

class Checkpoint;
struct DumpFolder;

/// One operation's folder. Tensors are read when asked for, from any number of threads, and an
/// int8 matrix in the device's NZ layout comes back row-major.
class Operation {
 public:
  /// Its path within the dump.
  const std::string& name() const { return name_; }
  /// Its folder's name without the number, such as "LinearSparseOperation".
  std::string kind() const;
  /// From the `{device}_{pid}` folder above it, if there is one.
  std::optional<int> device() const;

  /// Throws if the folder cannot be read, as do the members below.
  void check_readable() const;
  /// Its op_param.json, if it has one.
  std::optional<Path> parameters_file() const;
  bool has_input(int number) const;
  Tensor input(int number) const;
  Tensor output(int number = 0) const;

 private:
  struct Dump;
  friend std::vector<Operation> list_operations(const Path& dump);
  Operation(std::shared_ptr<Dump> dump, const DumpFolder& folder, std::string name);
  const DumpFolder& folder() const;

  std::shared_ptr<Dump> dump_;
  const DumpFolder* folder_;
  std::string name_;
};

/// The operations in a dump or a part of one, in the order of their numbers, and any unreadable
/// folder that might hide some. Throws if the dump holds no tensors.
std::vector<Operation> list_operations(const Path& dump);

/// Judges each LinearSparse, int8 Linear and quantising Elewise operation by the reference, and
/// lists the others as skipped. Throws if there is nothing to judge.
Results replay(const Path& dump, const Tolerance& tolerance = {}, const Options& options = {});

/// Also fails each linear operation whose weight, scales or bias are not those of a layer on its
/// rank of `checkpoint`. Without a `rank`, the dump's device numbers give it (docs/devices.md).
Results replay_against(const Path& dump, const Checkpoint& checkpoint, std::optional<int> rank = {},
                       const Tolerance& tolerance = {}, const Options& options = {});

/// Finds the numerics that explain a folder of cases or a dump. The answer is the `verdict`.
Results identify_folder(const Path& folder, const Options& options = {});

}  // namespace linsparse::files
