#include "cann/device/operand.h"

#include "cann/device/failure.h"

namespace linsparse::cann {
namespace {

void check_on_device(const Operand& operand, const Block* block, int device) {
  constexpr std::string_view kCure =
      "Allocate it with aclrtMalloc, and move data there and back with aclrtMemcpy";
  if (operand.pointer == nullptr) {
    mistake(text("{} needs {} bytes of device memory, but its device address is null. {}",
                 operand.name, operand.extent.end(), kCure));
  }
  if (block == nullptr) {
    mistake(text("{} needs {} bytes of device memory, but {} is a host pointer. {}", operand.name,
                 operand.extent.end(), operand.pointer, kCure));
  }
  if (block->is_pinned()) {
    mistake(
        text("{} must be device memory, but is in {}. {}", operand.name, block->describe(), kCure));
  }
  if (block->device != device) {
    mistake(text("{} is in {} on device {}, but the stream is on device {}. Allocate it there",
                 operand.name, block->describe(), block->device, device));
  }
  if (const Index offset = block->offset_of(operand.pointer); offset % kTensorAlignment != 0) {
    mistake(
        text("{} is not 32-byte aligned: it starts {} bytes into {}. Place it at a multiple "
             "of 32",
             operand.name, offset, block->describe()));
  }
}

}  // namespace

std::uint8_t* Region::open() const {
  Storage& storage = *block->storage;
  const bool overwrites = access == Access::write && extent.is_dense();
  return extent.offset + (overwrites ? storage.open_to_overwrite(extent.offset, extent.end())
                                     : storage.open(extent.offset, extent.end()));
}

Region locate(const Memory& memory, const Operand& operand) {
  Region region{operand.name, memory.find(operand.pointer), operand.extent, operand.access};
  if (!region.block) {
    if (!memory.is_on_device(operand.pointer)) return region;
    mistake(
        text("{} is at {}, a device address in no live block. It was freed, or lies past its "
             "block's end. Keep each block until its last use",
             operand.name, operand.pointer));
  }
  const Block& block = *region.block;
  if (block.freed) {
    mistake(text("{} is in {} that was freed. Free a block only after its last use", operand.name,
                 block.describe()));
  }
  region.extent.offset += block.offset_of(operand.pointer);
  if (const Index end = region.extent.end(); end > block.capacity) {
    mistake(text(
        "{} needs {} bytes from offset {} of {}, which is too small. Allocate at least {} "
        "bytes",
        operand.name, end - region.extent.offset, region.extent.offset, block.describe(), end));
  }
  block.check_not_overrun(operand.name);
  return region;
}

std::vector<Region> locate_on_device(const Memory& memory, const std::vector<Operand>& operands,
                                     int device) {
  std::vector<Region> regions;
  regions.reserve(operands.size());
  for (const Operand& operand : operands) {
    if (operand.extent.length == 0) {
      regions.push_back({operand.name, nullptr, {}, operand.access});
      continue;
    }
    regions.push_back(locate(memory, operand));
    check_on_device(operand, regions.back().block.get(), device);
  }
  for (const Region& written : regions) {
    if (!written.writes() || !written.block) continue;
    if (written.extent.overlaps_itself()) {
      mistake(
          text("{}, in {}, has strides under which its elements overlap. Give each element "
               "an address of its own",
               written.name, written.block->describe()));
    }
    for (const Region& other : regions) {
      if (&other != &written) check_apart(written, other);
    }
  }
  return regions;
}

void check_apart(const Region& written, const Region& other) {
  if (!written.block || written.block != other.block) return;
  if (!overlap(written.extent, other.extent)) return;
  mistake(text("{} (bytes {} to {}) overlaps {} (bytes {} to {}) in {}. Give {} memory of its own",
               written.name, written.extent.offset, written.extent.end(), other.name,
               other.extent.offset, other.extent.end(), written.block->describe(), written.name));
}

}  // namespace linsparse::cann
