#include "checkpoint/map.h"

#include <algorithm>

#include "checkpoint/runtimes/rules.h"
#include "support/text.h"

namespace linsparse::files::checkpoint {
namespace {

using Members = Span<const Module>;

/// Each member's share, one below the other. With `per_row`, of a vector with a value for each row.
Slot& add_shares(const Rules& rules, const Site& site, Members members, Group& group,
                 const char* end, Dtype dtype, bool per_row) {
  Slot slot{&group.module, group.name + end, dtype, {}};
  Index row = 0;
  for (const Module& member : members) {
    const Shape shape = per_row ? Shape{member.shape[0]} : member.shape;
    const Window all = extent(dtype, shape);
    const Share share = member.unit == Unit::none ? Share{Axis::rows, 0, all.rows, all.rows}
                                                  : rules.share(site, member, group.is_mixed);
    const auto add = [&](Window source, Index height) {
      if (source.area() > 0) slot.pieces.push_back({member.name + end, dtype, shape, source, row});
      row += height;
    };
    slot.shape = shape;
    if (share.axis == Axis::rows) {
      for (Index first = 0; first < all.rows; first += all.rows / member.sections) {
        add({first + share.first, 0, share.count, all.cols}, share.width);
      }
    } else if (per_row) {
      add(all, all.rows);
    } else {
      add({0, share.first, all.rows, share.count}, all.rows);
      slot.shape[1] = share.width;
    }
  }
  slot.shape[0] = row;
  return group.slots[end] = std::move(slot);
}

/// One value that serves all members.
void add_common(Members members, Group& group, const char* end, Dtype dtype) {
  Slot& slot = group.slots[end] = {&group.module, group.name + end, dtype, {1}};
  for (const Module& member : members) {
    slot.pieces.push_back({member.name + end, dtype, {1}, {0, 0, 1, 1}});
  }
}

void add_group(const Rules& rules, const Site& site, Members members, bool is_mixed,
               std::vector<Slot>& slots) {
  const Module& first = members[0];
  Group group{first, rules.name_on_disk(site.model, first, !is_mixed),
              site.recipe.is_int8(first.name), is_mixed};
  const auto add = [&](const char* end, Dtype dtype, bool per_row) -> Slot& {
    return add_shares(rules, site, members, group, end, dtype, per_row);
  };
  add(".weight", group.is_int8 ? Dtype::int8 : Dtype::float16, false).compressed =
      site.recipe.sparse.count(first.name) != 0;
  if (first.kind != Kind::embedding) {
    // An int8 layer runs on `quant_bias`, which includes its bias.
    add(".bias", Dtype::float16, true).need =
        first.has_bias && !group.is_int8 ? Need::required : Need::optional;
  }
  if (group.is_int8) {
    add(".deq_scale", Dtype::int64, true);
    add(".quant_bias", Dtype::int32, true);
    add_common(members, group, ".input_scale", Dtype::float16);
    add_common(members, group, ".input_offset", Dtype::int8);
  }
  rules.adjust(site, group);
  for (auto& [end, slot] : group.slots) slots.push_back(std::move(slot));
}

}  // namespace

Share nth_share(Axis axis, Index size, Index width, Index number) {
  const Index first = std::min(size, number * width);
  return {axis, first, std::min(width, size - first), width};
}

Index shared_size(const Module& module) {
  return module.axis == Axis::rows ? module.shape[0] / module.sections : module.shape[1];
}

void Group::keep_both_norms(const std::string& smoothed, const std::string& original) {
  for (const char* end : {".weight", ".bias"}) {
    Slot& before = slots[kOriginal + std::string(end)] = slots.at(end);
    before.name = name + original + end;
    before.pieces[0].tensor = module.name + kOriginal + end;
    before.need = Need::optional;
    before.filler = Filler::none;
    slots.at(end).name = name + smoothed + end;
  }
  slots.at(".bias").filler = Filler::zeros;
}

std::vector<Slot> map_rank(const Rules& rules, const Site& site) {
  std::vector<Slot> slots;
  const auto name_of = [&](const Module& module, bool fused) {
    return rules.name_on_disk(site.model, module, fused);
  };
  const Members modules = site.model.modules;
  for (const Module* first = modules.begin(); first != modules.end();) {
    // Modules that have one name on disk are fused.
    const std::string fused = name_of(*first, true);
    const Module* end = std::find_if(
        first + 1, modules.end(), [&](const Module& next) { return name_of(next, true) != fused; });
    const Module* odd = std::find_if(first, end, [&](const Module& member) {
      return site.recipe.is_int8(member.name) != site.recipe.is_int8(first->name);
    });
    if (odd == end) {
      add_group(rules, site, {first, end - first}, false, slots);
    } else if (name_of(*first, false) != fused) {
      for (; first != end; ++first) add_group(rules, site, {first, 1}, true, slots);
    } else {
      const bool is_int8 = site.recipe.is_int8(odd->name);
      fail_at({"", odd->name + ".weight"}, Status::invalid_file,
              "is {} but {}.weight is {}, and fused layers must agree", is_int8 ? "int8" : "float",
              first->name, is_int8 ? "float" : "int8");
    }
    first = end;
  }
  return slots;
}

}  // namespace linsparse::files::checkpoint
