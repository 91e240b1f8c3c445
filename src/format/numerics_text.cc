// Every name in `Numerics`, and its text form.
#include "format/numerics_text.h"

#include <algorithm>
#include <vector>

#include "support/names.h"
#include "support/printable.h"

namespace linsparse {
namespace {

constexpr Names<Model, 2> kModels{"numerics", {"documented", "ieee"}};
constexpr Names<Accumulator, 4> kAccumulators{"accumulator",
                                              {"float32", "round16", "truncate16", "half_up16"}};
constexpr Names<Overflow, 2> kOverflows{"overflow", {"saturate", "infinity"}};
constexpr Names<int, 2> kScaleBitNames{"scale_bits", {"32", "19"}};
constexpr std::array kScaleBits{32, 19};

template <class Enum, std::size_t Count>
std::string choices(const Names<Enum, Count>& names) {
  return one_of({names.spellings.begin(), names.spellings.end()});
}

std::string_view trimmed(std::string_view part) {
  constexpr std::string_view kSpaces = " \t\r\n";
  part.remove_prefix(std::min(part.find_first_not_of(kSpaces), part.size()));
  return part.substr(0, part.find_last_not_of(kSpaces) + 1);
}

const format::NumericsSwitch& find_switch(std::string_view key) {
  std::vector<std::string> keys;
  for (const format::NumericsSwitch& setting : format::numerics_switches()) {
    if (setting.key == key) return setting;
    keys.emplace_back(setting.key);
  }
  fail(Status::invalid_param, "numerics: expected {} before \"=\", found \"{}\"", one_of(keys),
       excerpt(key));
}

}  // namespace

std::string_view name(Model model) { return kModels.of(model); }
std::string_view name(Accumulator accumulator) { return kAccumulators.of(accumulator); }
std::string_view name(Overflow overflow) { return kOverflows.of(overflow); }
Model parse_model(std::string_view name) { return kModels.parse(name); }
Accumulator parse_accumulator(std::string_view name) { return kAccumulators.parse(name); }
Overflow parse_overflow(std::string_view name) { return kOverflows.parse(name); }

const std::array<format::NumericsSwitch, 3>& format::numerics_switches() {
  // Never destroyed: threads may still use it while the process exits.
  static const auto& kSwitches = *new std::array<NumericsSwitch, 3>{{
      {kScaleBitNames.argument, "How many bits of each scale are used (default: 32)",
       choices(kScaleBitNames),
       [](const Numerics& numerics) { return std::to_string(numerics.scale_bits); },
       [](Numerics& numerics, std::string_view value) {
         numerics.scale_bits = kScaleBits.at(kScaleBitNames.parse(value));
       }},
      {kAccumulators.argument, "How the int32 sum is rounded (default: float32)",
       choices(kAccumulators),
       [](const Numerics& numerics) { return std::string(name(numerics.accumulator)); },
       [](Numerics& numerics, std::string_view value) {
         numerics.accumulator = parse_accumulator(value);
       }},
      {kOverflows.argument, "What float16 does past 65504 (default: the model's)",
       choices(kOverflows),
       [](const Numerics& numerics) { return std::string(name(numerics.effective_overflow())); },
       [](Numerics& numerics, std::string_view value) {
         numerics.overflow = parse_overflow(value);
       }},
  }};
  return kSwitches;
}

void format::check_scale_bits(int scale_bits) {
  if (std::find(kScaleBits.begin(), kScaleBits.end(), scale_bits) == kScaleBits.end()) {
    fail(Status::invalid_param, "scale_bits: expected {}, found {}", choices(kScaleBitNames),
         scale_bits);
  }
}

std::string to_string(const Numerics& numerics) {
  std::string result(name(numerics.model));
  for (const format::NumericsSwitch& setting : format::numerics_switches()) {
    const std::string value = setting.get(numerics);
    if (value != setting.get({numerics.model})) result += text(",{}={}", setting.key, value);
  }
  return result;
}

Numerics parse_numerics(std::string_view text) {
  Numerics numerics;
  std::vector<std::string_view> given;
  for (std::size_t start = 0; start <= text.size();) {
    const std::size_t end = std::min(text.find(',', start), text.size());
    const std::string_view part = trimmed(text.substr(start, end - start));
    start = end + 1;

    std::string_view key = "the model";
    if (const std::size_t equals = part.find('='); equals == std::string_view::npos) {
      numerics.model = parse_model(excerpt(part));
    } else {
      key = trimmed(part.substr(0, equals));
      find_switch(key).set(numerics, excerpt(trimmed(part.substr(equals + 1))));
    }
    if (std::find(given.begin(), given.end(), key) != given.end()) {
      fail(Status::invalid_param, "numerics: {} is given twice in \"{}\"", key, excerpt(text));
    }
    given.push_back(key);
  }
  return numerics;
}

}  // namespace linsparse
