// Finding what is wrong with one checkpoint. No check stops at the first fault.
//
// Only `scan` reads everything, and a conversion checks the same things as it reads. So with the
// other checks, which are quick, a conversion makes all of verify's checks in one pass.
#pragma once

#include "checkpoint/model/unsharded.h"
#include "checkpoint/verify/meter.h"

namespace linsparse::files::checkpoint {

/// A folder, its model, and what has been found so far.
struct Examination {
  const Folder& folder;
  Findings findings;
  Unsharded model;
};

/// Throws for wrong options, so that no tensor is blamed for them later.
void check_options(const Options& options);

/// Files, ranks, types, shapes, labels, the config, and each runtime's pitfalls.
Examination check_headers(const Folder& folder);

/// Scales and offsets, and what a few rows of each matrix reveal.
void check_samples(Examination& examination, const Options& options);

/// What a layout stores twice is equal, and its padding is zero.
void check_replicas(Examination& examination, const Options& options);

/// Every block decodes, and every float is finite. Returns the number of blocks.
Index scan(const StoredTensor& tensor, Findings& findings, const Options& options, Meter& meter);
/// How far that advances the meter.
Index scanned_bytes(const StoredTensor& tensor);

// The parts of `check_headers`.

/// The types and shapes of one layer's tensors.
void check_layer(Layout layout, const Rank& rank, const StoredTensor& weight, Findings& findings);
void check_labels(const Folder& folder, const Rank& rank, Findings& findings);
/// Settings with which Transformers or a runtime cannot build or run a model of a known family.
void check_config(const Architecture& architecture, Findings& findings);

// The parts of `check_samples`.

/// Scales, offsets, and the padding of blocks.
void check_stored_values(const Rank& rank, const StoredTensor& tensor, Findings& findings,
                         const Options& options);
/// A download that stops leaves zeros. Returns none after a fault, and else the longest run of zero
/// rows, which may be empty.
std::optional<Rect> check_zeros(const LazyTensor& weight, bool is_table, Findings& findings,
                                const Options& options);

}  // namespace linsparse::files::checkpoint
