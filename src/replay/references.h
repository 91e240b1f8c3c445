// Reading a dump's tensors through msprobe's stored-once references, such as
// `data=0_1_0_outtensor0.bin`: each folder's leading number from the layer down, then the tensor.
#pragma once

#include <mutex>
#include <optional>
#include <string>
#include <unordered_map>

#include "linsparse/files/tensor.h"
#include "replay/dump_tree.h"

namespace linsparse::files {

/// Follows each reference once, so that a dump takes linear time however they are chained.
class ReferenceReader {
 public:
  /// Safe from several threads at once.
  Tensor read(const DumpEntry& entry);

 private:
  struct Link {
    std::string reference;  ///< Empty if the file has the bytes.
    bool is_visited = false;
    const DumpEntry* origin = nullptr;  ///< The file at the end of the chain.
    std::optional<Error> problem;       ///< Why there is none.
  };

  Link& link_of(const DumpEntry& entry);
  const DumpEntry* find_in(const DumpFolder& operation, std::string_view wanted,
                           const DumpEntry& referrer);
  const DumpEntry& target_of(const DumpEntry& entry);
  const DumpEntry& origin_of(const DumpEntry& entry, const std::string& reference);

  std::mutex mutex_;
  std::unordered_map<const DumpEntry*, Link> links_;
};

}  // namespace linsparse::files
