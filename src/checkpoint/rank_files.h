// Reading the headers of a checkpoint's files, and telling which of them hold the model.
#pragma once

#include "checkpoint/folder.h"
#include "checkpoint/listing.h"

namespace linsparse::files::checkpoint {

/// Fills the folder's config, descriptions and ranks, all but the ranks' layers.
void read_files(const Listing& listing, Folder& folder);

}  // namespace linsparse::files::checkpoint
