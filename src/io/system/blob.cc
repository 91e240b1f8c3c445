#include "linsparse/files/blob.h"

#include <sys/mman.h>
#include <unistd.h>

#include "support/pages.h"
#include "support/text.h"

namespace linsparse::files {

std::pair<Blob, std::uint8_t*> Blob::allocate(Index size) {
  auto* const data = new std::uint8_t[size];
  const std::shared_ptr<const void> owner(data, std::default_delete<std::uint8_t[]>());
  expect_writes(data, size, size);
  return {Blob(owner, data, size), data};
}

Blob Blob::slice(Index offset, Index size) const {
  if (offset < 0 || size < 0 || size > size_ - offset) {
    fail(Status::invalid_tensor_size, "expected a range within {} bytes, found {} bytes at {}",
         size_, size, offset);
  }
  Blob part = *this;
  part.data_ += offset;
  part.size_ = size;
  return part;
}

void Blob::drop_pages() const {
  if (!mapped_ || size_ == 0) return;
  const Index into_page = reinterpret_cast<Index>(data_) % sysconf(_SC_PAGESIZE);
  madvise(const_cast<std::uint8_t*>(data_ - into_page), size_ + into_page, MADV_DONTNEED);
}

}  // namespace linsparse::files
