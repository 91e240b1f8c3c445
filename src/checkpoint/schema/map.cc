#include "checkpoint/schema/map.h"

#include <algorithm>

#include "checkpoint/schema/layouts/rules.h"
#include "io/formats/dtypes.h"

namespace linsparse::files::checkpoint {
namespace {

using Modules = Span<const Module>;

/// The neighbours that share this module's `fused_name`, or the module alone.
Modules fused_group(const Architecture& architecture, const Module& module) {
  const Modules all = architecture.modules;
  const Module* first = &module;
  const Module* end = first + 1;
  if (!module.fused_name.empty()) {
    while (first != all.begin() && first[-1].fused_name == module.fused_name) --first;
    while (end != all.end() && end->fused_name == module.fused_name) ++end;
  }
  return {first, end - first};
}

/// Makes the slots of one module, or of several that are fused.
struct SlotMaker {
  const Sharding& sharding;
  int rank;
  Modules members;
  const LayoutRules& rules = rules_of(sharding.layout);
  const Module& first = members[0];
  std::string name =
      rules.disk_name(sharding.architecture, members.size() > 1 ? first.fused_name : first.name);

  Slots make() const {
    Slots slots;
    const bool is_int8 = sharding.contents.is_int8(first.name);
    Slot& weight = slots[Role::weight] = stack(first.role, is_int8 ? Dtype::int8 : first.dtype);
    weight.compress_on_write = sharding.layout != Layout::huggingface &&
                               sharding.contents.quantised.count(first.name) != 0;
    if (first.kind != Kind::embedding && first.role == Role::weight) {
      Slot& bias = slots[Role::bias] = stack(Role::bias, Dtype::float16);
      // An int8 layer runs on `quant_bias`, which includes its bias.
      bias.need = first.has_bias && !is_int8 ? Need::required : Need::optional;
    }
    if (is_int8) {
      for (const Role role : {Role::deq_scale, Role::quant_bias}) {
        slots[role] = stack(role, runtime_dtype(role));
      }
      for (const Role role : {Role::input_scale, Role::input_offset}) slots[role] = common(role);
    }
    return slots;
  }

  /// The members' shards, one below the other. Any role but the weight's has a value for each row.
  Slot stack(Role role, Dtype dtype) const {
    Slot slot{&first, {name, role}, dtype, {}};
    Index height = 0;
    for (const Module& member : members) {
      const bool is_weight = role == member.role;
      const Shape shape = is_weight ? member.shape : Shape{member.shape[0]};
      const Rect all = bounds(dtype, shape);
      const auto add = [&](const Rect& rect, Index padded_rows) {
        if (rect.area() > 0) {
          slot.shards.push_back({{member.name, role}, dtype, shape, rect, height});
        }
        height += padded_rows;
      };
      slot.shape = shape;
      const Parallel parallel = rules.parallel(sharding, member);
      if (parallel == Parallel::column) {
        Index top = 0;
        for (const Index band : member.bands.empty() ? std::vector{all.rows} : member.bands) {
          const Range rows = rules.range(sharding, rank, member, band);
          add({top + rows.first, 0, rows.count, all.cols}, rows.padded);
          top += band;
        }
      } else if (parallel == Parallel::row && is_weight) {
        const Range cols = rules.range(sharding, rank, member, all.cols);
        add({0, cols.first, all.rows, cols.count}, all.rows);
        slot.shape[1] = cols.padded;
      } else {
        add(all, all.rows);
      }
    }
    slot.shape[0] = height;
    return slot;
  }

  /// One value that serves all members.
  Slot common(Role role) const {
    Slot slot{&first, {name, role}, runtime_dtype(role), {1}};
    for (const Module& member : members) {
      slot.shards.push_back({{member.name, role}, slot.dtype, {1}, {0, 0, 1, 1}});
    }
    return slot;
  }
};

}  // namespace

Rect bounds(Dtype dtype, const Shape& shape) {
  const Index elements = byte_count(dtype, shape) / item_size(dtype);
  const Index rows = shape.empty() || item_bits(dtype) < 8 ? elements : shape[0];
  return {0, 0, rows, rows == 0 ? 0 : elements / rows};
}

bool Sharding::is_in_mixed_group(const Module& layer) const {
  const Modules group = fused_group(architecture, layer);
  return std::any_of(group.begin(), group.end(), [&](const Module& member) {
    return contents.is_int8(member.name) != contents.is_int8(layer.name);
  });
}

std::vector<Slot> Sharding::slots(int rank) const {
  std::vector<Slot> all;
  const Modules modules = architecture.modules;
  for (const Module* next = modules.begin(); next != modules.end();) {
    const bool fuses = is_sharded(layout) && !is_in_mixed_group(*next);
    const Modules members = fuses ? fused_group(architecture, *next) : Modules(next, 1);
    Slots own = SlotMaker{*this, rank, members}.make();
    const std::vector<Slot> added = rules_of(layout).adjust(*this, rank, *next, own);
    for (auto& [role, slot] : own) all.push_back(std::move(slot));
    all.insert(all.end(), added.begin(), added.end());
    next = members.end();
  }
  return all;
}

}  // namespace linsparse::files::checkpoint
