// Finding what is wrong with a checkpoint. No check stops at the first fault.
//
// Only `scan` reads everything, and a conversion does the same as it reads. So with the others,
// which are quick, it makes all of verify's checks in one pass.
#pragma once

#include "checkpoint/meter.h"
#include "checkpoint/whole.h"

namespace linsparse::files::checkpoint {

struct Examination {
  const Folder& folder;
  Findings findings;
  std::vector<Whole> wholes;  ///< See `wholes_of`.
};

inline Summary summarise(const Examination& examination) {
  const Folder& folder = examination.folder;
  const Findings& findings = examination.findings;
  return {folder.quant_type, folder.layout, folder.tp, findings.faults(), findings.notes};
}

/// Throws for wrong options, so that no tensor is blamed for them later.
void check_options(const Options& options);

/// Files, ranks, types, shapes and labels, and each runtime's pitfalls.
Examination check_headers(const Folder& folder);

/// The types and shapes of one layer's tensors: a part of `check_headers`.
void check_layer(const Folder& folder, const Rank& rank, const StoredTensor& weight,
                 Findings& findings);

/// Scales and offsets, and what a few rows of each matrix reveal.
void check_samples(Examination& examination, const Options& options);

/// What a layout stores twice is equal, and its padding is zero.
void check_repeats(Examination& examination, const Options& options);

/// Every block decodes, and every float is finite. Returns the number of blocks.
Index scan(const StoredTensor& tensor, Findings& findings, const Options& options, Meter& meter);

/// How far that advances the meter.
Index scanned_bytes(const StoredTensor& tensor);

/// All of these and, given an `other`, that both are one model.
Verification verify(const Folder& folder, const Folder* other, const Options& options,
                    const Progress& progress);

}  // namespace linsparse::files::checkpoint
