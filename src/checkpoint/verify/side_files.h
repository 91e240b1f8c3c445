// The files beside the weights that decide a model's answers: its tokenizer, chat template,
// generation settings and preprocessors.
#pragma once

#include "checkpoint/open/folder.h"

namespace linsparse::files::checkpoint {

bool has_tokenizer(const Folder& folder);

/// Finds such a JSON file that cannot be opened, is empty, or is the pointer that Git LFS leaves in
/// its place.
void check_side_files(const Folder& folder, Findings& findings);

/// Adds a fault to `findings` for each such file that both have, and that differs.
/// One that cannot be read is a fault of the checkpoint that it is in.
void compare_side_files(const Folder& folder, const Folder& other, Findings& findings,
                        Findings& other_findings);

/// For each file that only `other` has: a fault if it is part of the tokenizer, and else a note.
void check_lost_files(const Folder& folder, const Folder& other, Findings& findings);

}  // namespace linsparse::files::checkpoint
