// The checks that read values, across a checkpoint's tensors and ranks.
#include "checkpoint/check_tensor.h"
#include "checkpoint/checks.h"
#include "checkpoint/floats.h"
#include "checkpoint/folding.h"
#include "checkpoint/strings.h"
#include "linsparse/decompress.h"
#include "support/parallel.h"
#include "support/text.h"

namespace linsparse::files::checkpoint {
namespace {

/// Whether `file` has quantised layers, and each of its matrices is also `other`'s.
bool is_copy(const Rank& rank, const std::string& file, const Rank& other) {
  const auto is_same = [&](const StoredTensor& tensor) {
    const StoredTensor* twin = other.find(tensor.name);
    const bool same = twin != nullptr && twin->bytes.chars() == tensor.bytes.chars();
    tensor.bytes.drop_pages();
    if (twin != nullptr) twin->bytes.drop_pages();
    return same;
  };
  // Layers first, since they are quick to tell apart, while a whole embedding may be repeated.
  bool has_layer = false;
  for (const std::string& layer : rank.layers) {
    if (rank.weight(layer).file != file) continue;
    if (!is_same(rank.weight(layer))) return false;
    has_layer = true;
  }
  return has_layer && std::all_of(rank.tensors.begin(), rank.tensors.end(), [&](const auto& entry) {
           const StoredTensor& tensor = entry.second;
           return tensor.file != file || tensor.is_layer || tensor.shape.size() != 2 ||
                  is_same(tensor);
         });
}

void check_distinct_ranks(const Folder& folder, Findings& findings) {
  for (const Rank& rank : folder.ranks) {
    for (const auto& [file, metadata] : rank.files) {
      for (const Rank* other = folder.ranks.data(); other != &rank; ++other) {
        check_interrupt();
        if (!is_copy(rank, file, *other)) continue;
        findings.add({file, "",
                      text("has weights identical to rank {}'s, in {}: one is a copy of the other",
                           other->number, other->location)});
        break;
      }
    }
  }
}

/// Without a map, what any sharded model repeats can still be told from its names.
std::vector<Repeat> usual_repeats(const Folder& folder) {
  std::vector<Repeat> repeats;
  for (const Rank& rank : folder.ranks) {
    for (const auto& [name, tensor] : rank.tensors) {
      const bool is_input =
          ends_with_any(name, {".input_scale", ".input_offset"}) && tensor.shape == Shape{1};
      const bool is_norm = ends_with_any(name, {"_layernorm.weight", ".ln_1.weight", ".ln_2.weight",
                                                ".ln_f.weight", "model.norm.weight"});
      const StoredTensor* first = folder.ranks.front().find(name);
      if (!(is_input || is_norm) || first == nullptr || first == &tensor ||
          tensor.is_compressed() || first->is_compressed() || first->dtype != tensor.dtype ||
          first->shape != tensor.shape) {
        continue;
      }
      repeats.push_back({whole(tensor), whole(*first), ranks_differ(tensor, *first)});
    }
  }
  return repeats;
}

void check_weights(Examination& examination, const Whole& model, const Options& options) {
  const Folder& folder = examination.folder;
  // Without a map, nothing tells a rank's padding from its share, and only rank 0 has `quant_bias`.
  const bool may_be_padded = !folder.model && folder.tp > 1;
  const bool has_biases = &model == &examination.wholes.front() && folder.ranks[0].number == 0;
  std::vector<std::string> names;
  for (const auto& [name, values] : model.tensors) {
    // In some families, a norm's weight is added to 1, and may be zero.
    const bool counts = folder.model || values.shape.size() > 1;
    if (counts && ends_with(name, ".weight") && !model.is_unused(name)) names.push_back(name);
  }
  const auto tasks = static_cast<Index>(names.size());
  std::vector<Findings> found(tasks);
  parallel_for(tasks, thread_count(options.threads, tasks, 1e5 * tasks), [&](Index task, int) {
    const std::string& name = names[task];
    found[task].attempt([&] {
      const Window zeros =
          check_zeros(name, model.tensors.at(name), may_be_padded, found[task], options);
      if (has_biases) check_folding(model, layer_of(name), zeros, found[task], options);
    });
  });
  Findings& findings = examination.findings;
  for (const Findings& each : found) {
    for (const Fault& fault : each.faults()) findings.add_if_first(fault);
    findings.notes.insert(findings.notes.end(), each.notes.begin(), each.notes.end());
  }
}

}  // namespace

void check_options(const Options& options) {
  selected_kernels(options);
  thread_count(options.threads, 1, 0);
}

void check_samples(Examination& examination, const Options& options) {
  Findings& findings = examination.findings;
  check_distinct_ranks(examination.folder, findings);
  for (const Rank& rank : examination.folder.ranks) {
    for (const auto& entry : rank.tensors) {
      findings.attempt([&] { check_tensor(rank, entry.second, options); });
    }
  }
  for (const Whole& model : examination.wholes) check_weights(examination, model, options);
}

void check_repeats(Examination& examination, const Options& options) {
  const Folder& folder = examination.folder;
  for (const Repeat& repeat :
       folder.model ? examination.wholes[0].repeats : usual_repeats(folder)) {
    check_interrupt();
    examination.findings.attempt([&] {
      if (!same_bytes(repeat.copy, repeat.original, options)) {
        examination.findings.add_if_first(repeat.fault);
      }
    });
  }
}

Index scan(const StoredTensor& tensor, Findings& findings, const Options& options, Meter& meter) {
  if (tensor.decodes()) {
    const CompressedView view = tensor.compressed();
    const std::vector<BlockFault> faults = find_faults(view, options);
    for (const BlockFault& fault : faults) {
      findings.add(to_fault(fault.error.in(tensor.file, tensor.name)));
    }
    tensor.bytes.drop_pages();
    tensor.index.drop_pages();
    if (!faults.empty() || !is_float(tensor.dtype)) {
      meter.advance(scanned_bytes(tensor));
      return block_count(view.n, view.k);
    }
  }
  if (scanned_bytes(tensor) == 0) return 0;
  const Index done = meter.done;
  findings.attempt([&] {
    for (const Assembly& band : bands(whole(tensor))) {
      const Blob bytes = read_band(band, options);
      check_finite(band, bytes, options);
      band.drop_pages();
      meter.advance(bytes.size());
    }
  });
  meter.done = done + scanned_bytes(tensor);
  return entry_count(tensor.index);
}

Index scanned_bytes(const StoredTensor& tensor) {
  const bool is_read = tensor.decodes() || (!tensor.is_compressed() && is_float(tensor.dtype));
  return is_read ? byte_count(tensor.dtype, tensor.shape) : 0;
}

}  // namespace linsparse::files::checkpoint
