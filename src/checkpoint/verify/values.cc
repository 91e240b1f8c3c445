// The checks that read values, across a checkpoint's tensors and ranks.
#include "checkpoint/model/floats.h"
#include "checkpoint/verify/checks.h"
#include "checkpoint/verify/quant_bias.h"
#include "io/formats/dtypes.h"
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
  // Layers first, since they are quick to tell apart, while a whole embedding may be replicated.
  bool has_layer = false;
  for (const TensorName& layer : rank.layers) {
    if (rank.tensors.at(layer).file != file) continue;
    if (!is_same(rank.tensors.at(layer))) return false;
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
        findings.damage(
            Code::copied_rank, {file},
            text("has weights identical to rank {}'s, in {}: one is a copy of the other",
                 other->number, other->location));
        break;
      }
    }
  }
}

struct WeightToCheck {
  TensorName name;
  bool is_table = false;  ///< An embedding or a head, with a row for each token.
};

/// The weights that cannot be zero. In an unknown family, only a matrix is sure to be one.
std::vector<WeightToCheck> weights_to_check(const Unsharded& model) {
  std::vector<WeightToCheck> weights;
  for (const Module& module : model.architecture->modules) {
    const TensorName name = module.weight();
    if (!module.may_be_zero && model.tensors.count(name) != 0 && model.why_unused(name).empty()) {
      weights.push_back({name, module.unit == Unit::tokens || looks_like_embedding(module.name)});
    }
  }
  if (model.architecture->is_known()) return weights;
  for (const auto& [name, tensor] : model.tensors) {
    if (name.role == Role::weight && tensor.shape.size() > 1) {
      weights.push_back({name, looks_like_embedding(name.module) || looks_like_head(name.module)});
    }
  }
  return weights;
}

void check_weights(const Unsharded& model, Findings& findings, const Options& options) {
  const std::vector<WeightToCheck> weights = weights_to_check(model);
  const auto tasks = static_cast<Index>(weights.size());
  std::vector<Findings> found(tasks);
  parallel_for(tasks, thread_count(options.threads, tasks, 1e5 * tasks), [&](Index task, int) {
    const WeightToCheck& weight = weights[task];
    found[task].attempt(Code::not_finite, [&] {
      const std::optional<Rect> zero_rows =
          check_zeros(model.tensors.at(weight.name), weight.is_table, found[task], options);
      if (zero_rows) check_quant_bias(model, weight.name.module, *zero_rows, found[task], options);
    });
  });
  for (const Findings& each : found) {
    for (const Diagnostic& diagnostic : each.all()) findings.add(diagnostic);
  }
}

}  // namespace

void check_samples(Examination& examination, const Options& options) {
  const Folder& folder = examination.folder;
  Findings& findings = examination.findings;
  check_distinct_ranks(folder, findings);
  for (const Rank& rank : folder.ranks) {
    for (const auto& [name, tensor] : rank.tensors) {
      check_stored_values(rank, tensor, findings, options);
    }
  }
  if (folder.has_family_map() || folder.tp == 1) {
    check_weights(examination.model, findings, options);
  } else {
    findings.skipped.emplace_back(
        "weights of zeros, quant_bias, and whether the ranks agree: without the model's shapes, a "
        "shard cannot be told from a replica or from padding");
  }
}

void check_replicas(Examination& examination, const Options& options) {
  for (const Replica& replica : examination.model.replicas) {
    check_interrupt();
    examination.findings.attempt(Code::not_finite, [&] {
      if (same_bytes(replica.copy, replica.original, options)) return;
      examination.findings.add(replica.if_different);
    });
  }
}

Index scan(const StoredTensor& tensor, Findings& findings, const Options& options, Meter& meter) {
  const Index done = meter.done + scanned_bytes(tensor);
  bool has_floats_to_read = scanned_bytes(tensor) > 0 && is_float(tensor.dtype);
  if (tensor.decodes()) {
    for (const BlockFault& fault : find_faults(tensor.compressed(), options)) {
      findings.damage(Code::corrupt_block, fault.error.in(tensor.file, tensor.name.text()));
      has_floats_to_read = false;
    }
    tensor.bytes.drop_pages();
    tensor.index.drop_pages();
  }
  if (has_floats_to_read) {
    findings.attempt(Code::not_finite, [&] {
      for (const LazyTensor& chunk : chunks(lazy(tensor))) {
        const Blob bytes = read_chunk(chunk, options);
        check_finite(chunk, bytes, options);
        chunk.drop_pages();
        meter.advance(bytes.size());
      }
    });
  }
  if (meter.done < done) meter.advance(done - meter.done);
  if (!tensor.decodes()) return 0;
  return block_count(tensor.compressed().n, tensor.compressed().k);
}

Index scanned_bytes(const StoredTensor& tensor) {
  const bool is_read = tensor.decodes() || (!tensor.is_compressed() && is_float(tensor.dtype));
  return is_read ? byte_count(tensor.dtype, tensor.shape) : 0;
}

}  // namespace linsparse::files::checkpoint
