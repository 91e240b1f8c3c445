// How accumulators become float16, and the deqScale word that steers it. docs/numerics.md gives
// the evidence for each model; no device has checked either.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "linsparse/view.h"

namespace linsparse {

enum class Model {
  documented,  ///< The vendor's manual: overflow saturates, and a word's upper half counts.
  ieee,        ///< The formula in the vendor's tests: int32 wraps, float16 overflows to infinity.
};

/// What is kept of the int32 accumulator before it is scaled.
enum class Accumulator {
  float32,     ///< 24 significant bits, to nearest even.
  round16,     ///< 16 significant bits, to nearest even.
  truncate16,  ///< 16 significant bits, toward zero.
  half_up16,   ///< 16 significant bits, to nearest, with ties toward +∞.
};

/// What float16 does past 65504.
enum class Overflow { saturate, infinity };

/// A model of the chip's rounding, and three switches for what public evidence leaves open.
struct Numerics {
  Model model = Model::documented;
  int scale_bits = 32;  ///< 32, or 19 to clear the multiplier's low 13 bits first.
  Accumulator accumulator = Accumulator::float32;
  std::optional<Overflow> overflow = {};  ///< None means the model's.

  Overflow effective_overflow() const {
    return overflow.value_or(model == Model::documented ? Overflow::saturate : Overflow::infinity);
  }

  /// Naming the model's own overflow changes nothing.
  friend bool operator==(const Numerics& a, const Numerics& b) {
    return a.model == b.model && a.scale_bits == b.scale_bits && a.accumulator == b.accumulator &&
           a.effective_overflow() == b.effective_overflow();
  }
  friend bool operator!=(const Numerics& a, const Numerics& b) { return !(a == b); }
};

/// The text form, which every interface accepts: the model, then each switch that departs from it,
/// as in "documented" or "ieee,scale_bits=19,accumulator=round16,overflow=saturate".
std::string to_string(const Numerics& numerics);

/// Reads the text form. Its parts may come in any order, and those left out keep their defaults.
/// Throws for a part that is unknown, empty or given twice.
Numerics parse_numerics(std::string_view text);

/// Names as spelled in the enums above. Parsing another name throws.
std::string_view name(Model model);
std::string_view name(Accumulator accumulator);
std::string_view name(Overflow overflow);
Model parse_model(std::string_view name);
Accumulator parse_accumulator(std::string_view name);
Overflow parse_overflow(std::string_view name);

/// The fields of a deqScale word.
struct DeqScaleFields {
  float multiplier = 0;        ///< Bits 0–31.
  int shift = 0;               ///< 1 … 16 if bit 36 (MCB) is set, from bits 32–35; otherwise 0.
  std::uint16_t flags = 0;     ///< Bits 37–47, which have no effect in this operator.
  std::uint16_t reserved = 0;  ///< Bits 48–63.
};

/// The word that multiplies by `multiplier`. With a `shift` of 1 … 16, the accumulator is first
/// shifted right and saturated to int16.
std::uint64_t make_deq_scale(float multiplier, int shift = 0);
DeqScaleFields read_deq_scale(std::uint64_t word);

/// Throws what the operator would throw for these words under `numerics`.
void check_deq_scales(DeqScales deq_scale, const Numerics& numerics = {});

}  // namespace linsparse
