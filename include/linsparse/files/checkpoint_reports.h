// What inspecting, verifying and converting a checkpoint find (docs/checkpoints.md).
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "linsparse/files/path.h"
#include "linsparse/files/tensor.h"

namespace linsparse::files {

enum class Layout {
  huggingface,  ///< One unsharded model, not compressed.
  modelslim,    ///< The same, compressed: msModelSlim's own export.
  mindie,
  vllm_ascend,
  vllm_mindspore,
};

/// As in the enum, with a hyphen for the underscore. "vllm" also parses, as vllm-ascend.
std::string_view name(Layout layout);
Layout parse_layout(std::string_view name);

struct Fault {
  std::string file;    ///< Relative to the checkpoint's folder.
  std::string tensor;  ///< Empty for a fault of the whole file.
  std::string message;
  std::optional<Index> block = {};
};

/// One rank's share of a quantised layer.
struct LayerInfo {
  std::string name;  ///< Without ".weight".
  int rank = 0;
  Dtype dtype = Dtype::int8;  ///< Of the dense weight.
  std::optional<Index> n;     ///< None if the files do not settle it.
  std::optional<Index> k;
  bool compressed = false;
  Index stored_bytes = 0;
  Index blocks = 0;
  Index raw_blocks = 0;  ///< Those that did not compress.
};

/// What both reports say of a checkpoint.
struct Summary {
  std::string quant_type;
  Layout layout = Layout::huggingface;
  int tp = 1;
  std::vector<Fault> faults;
  std::vector<std::string> notes;  ///< Worth knowing, and no fault.
};

/// A layer whose shape the operator's manual does not promise to run.
struct OutsideLimits {
  std::string name;
  Index n = 0;
  Index k = 0;
  std::string reason;
};

/// Its faults are those that headers reveal. What is unknown, or does not apply, is empty.
struct Inspection : Summary {
  std::string architecture;
  std::string runtime;  ///< What loads the folder as it is,
  std::string flags;    ///< and with which settings.
  std::string advice;
  std::vector<Index> card_bytes;  ///< What the weights take on each rank's card, floats included.
  std::vector<std::string> float_layers;
  std::vector<OutsideLimits> outside_limits;
  bool other_chip = false;  ///< Whether it has types that a 310P lacks, and so needs converting.
  std::vector<LayerInfo> layers;
};

struct Verification : Summary {
  Index tensors = 0;
  Index blocks = 0;                  ///< Those that were decoded.
  std::vector<std::string> skipped;  ///< The checks that could not be made, and why.
  std::optional<Path> against;
  Index compared = 0;  ///< The tensors that were compared with that checkpoint's.

  bool ok() const { return faults.empty(); }
};

struct Conversion {
  /// Something that the target does not hold as the source did.
  struct Change {
    std::string name;
    std::string how;
  };

  Path target;
  Index layers = 0;  ///< Those that were compressed, counted on each rank.
  Index dense_bytes = 0;
  Index compressed_bytes = 0;
  std::vector<Change> dropped;        ///< Tensors, each with the reason.
  std::vector<Change> rounded;        ///< Tensors that became float16, each with its type before.
  std::vector<std::string> left_out;  ///< Files that were not copied.
  std::vector<Change> links;          ///< Links out of the source, each with its target.
  std::vector<Fault> cured;           ///< Faults of the source that the target does not have.
  std::vector<std::string> notes;
};

/// Text that is safe for a terminal. A fault is one line, without its line break.
std::string report(const Fault& fault);
std::string report(const Inspection& inspection);
std::string report(const Verification& verification);
std::string report(const Conversion& conversion);

std::string json_report(const Inspection& inspection);
std::string json_report(const Verification& verification);

}  // namespace linsparse::files
