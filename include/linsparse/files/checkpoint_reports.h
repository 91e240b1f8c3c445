// What inspecting, verifying and converting a checkpoint find (docs/checkpoints.md).
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "linsparse/files/path.h"
#include "linsparse/files/tensor.h"

namespace linsparse::files {

inline constexpr int kMaxRanks = 1024;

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

/// From the worst. All but `note` are faults.
enum class Severity {
  damaged,   ///< The files do not hold a whole model, or hold another than they were compared with.
  unusable,  ///< They hold a model that cannot run, or cannot give useful answers.
  miscomputed,  ///< The model is intact, but this layout's runtime would compute another.
  unloadable,   ///< The model is intact, but this layout's runtime fails to load it.
  note,
};

std::string_view name(Severity severity);

/// A fault or a note. What does not apply is empty.
struct Diagnostic {
  Severity severity = Severity::damaged;
  std::string code;  ///< Such as "corrupt_block": for scripts, and the same in every version.
  Path checkpoint;   ///< The folder that it is about.
  std::string file;  ///< Relative to that folder; but in the other of two, with that one's path.
  std::string tensor;
  std::optional<Index> block;
  std::string message;
};

/// One rank's shard of a quantised layer.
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
  std::vector<Diagnostic> faults;
  std::vector<Diagnostic> notes;
};

/// A layer whose shape the operator's manual does not promise to run.
struct OutsideLimits {
  std::string name;
  Index n = 0;
  Index k = 0;
  std::string reason;
};

/// How to get a checkpoint into a runtime.
struct Loading {
  struct Target {
    Layout layout = Layout::huggingface;
    std::vector<int> tp;  ///< Each tensor-parallel size that works.
  };

  std::string runtime;              ///< What loads the folder as it is; empty if none is known to.
  std::string flags;                ///< That runtime's settings for it.
  std::vector<Target> conversions;  ///< Those whose result a runtime loads.
  std::string advice;               ///< All of this in a few lines of text, with the reasons.
};

/// Its faults are those that headers reveal. What is unknown, or does not apply, is empty.
struct Inspection : Summary, Loading {
  std::string architecture;
  std::string command;  ///< For the caller to set: its own way to make the first conversion.
  std::vector<Index>
      card_bytes;  ///< What each rank's weights take in the runtime, floats included.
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

  bool passed() const { return faults.empty(); }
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
  std::vector<Diagnostic> cured;      ///< Faults of the source that the target does not have.
  std::vector<Diagnostic> notes;      ///< After `decompress`, also the faults that it still has.
};

/// Text that is safe for a terminal. A diagnostic is one line, without its line break.
std::string report(const Diagnostic& diagnostic);
std::string report(const Inspection& inspection);
std::string report(const Verification& verification);
std::string report(const Conversion& conversion);

std::string to_json(const Inspection& inspection);
std::string to_json(const Verification& verification);
std::string to_json(const Conversion& conversion);

}  // namespace linsparse::files
