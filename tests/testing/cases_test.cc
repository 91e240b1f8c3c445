// The cases are valid, are what they say they are, and never change by accident.
#include "linsparse/cases.h"

#include <gmock/gmock.h>

#include <set>
#include <tuple>

#include "linsparse/blocks.h"

namespace linsparse {
namespace {

using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

template <class T>
void mix(std::uint64_t& hash, const std::vector<T>& values) {
  for (const T value : values) hash = (hash ^ static_cast<std::uint64_t>(value)) * 0x100000001B3U;
}

std::uint64_t fingerprint(const Case& inputs) {
  std::uint64_t hash = 0;
  for (const auto* bytes : {&inputs.x, &inputs.weight, &inputs.index}) mix(hash, *bytes);
  mix(hash, inputs.bias);
  mix(hash, inputs.deq_scale);
  return hash;
}

/// The slots in a stream's packets, by docs/format.md; a literal counts as 256 plus its byte.
void collect_slots(const std::vector<std::uint8_t>& stream, std::set<int>& slots) {
  constexpr int kEndMark = 38;
  for (std::size_t packet = 40;; packet += 8) {
    int used = 0;
    const auto take = [&](int code) {
      for (const int end = used + 3; used < end; ++used) {
        code = code * 2 + (used < 64 ? stream.at(packet + used / 8) >> (used % 8) & 1 : 0);
      }
      return code;
    };
    while (true) {
      int slot = take(0);
      if (slot > 4) slot = take(slot) - 35;
      if (slot > 22) slot = take(slot + 35) - 441;
      if (slot > 38) slot = 256 + (take(slot + 441) & 0xFF);
      if (used > 64) break;
      slots.insert(slot);
      if (slot == kEndMark) return;
    }
  }
}

std::set<int> slots_in(const Case& inputs) {
  std::set<int> slots;
  for (Index block = 0; block < block_count(inputs.n, inputs.k); ++block) {
    const IndexEntry entry = read_index_entry(inputs.index, block);
    EXPECT_TRUE(entry.coded);
    std::array<std::vector<std::uint8_t>, 4> streams;
    for (Index i = 0; i < entry.length; ++i) {
      streams[i / 32 % 4].push_back(static_cast<std::uint8_t>(inputs.weight[entry.offset + i]));
    }
    for (const auto& stream : streams) collect_slots(stream, slots);
  }
  return slots;
}

TEST(Cases, EachDecodesToItsDenseWeightAndFitsAtb) {
  for (const std::string& name : case_names()) {
    SCOPED_TRACE(name);
    const Case inputs = make_case(name);
    std::vector<std::int8_t> dense(inputs.dense.size());
    reference::decompress(inputs.compressed(), {dense.data(), inputs.n, inputs.k});
    EXPECT_TRUE(dense == inputs.dense);
    EXPECT_LE(static_cast<Index>(inputs.weight.size()), padded_size(inputs.n, inputs.k));
    const Compressed again = compress(inputs.dense_view(), inputs.mode);
    EXPECT_EQ(again.weight == inputs.weight && again.index == inputs.index, inputs.encoder_exact);
    EXPECT_EQ(inputs.covers.find_first_of(",\""), std::string::npos);
  }
}

// Users' stored results depend on these bytes, whatever their compiler and CPU.
TEST(Cases, AreTheSameOnEveryPlatform) {
  std::vector<std::uint64_t> prints{fingerprint(random_case({3, 70}, 9))};
  for (const std::string& name : case_names()) {
    if (name != "far_blocks") prints.push_back(fingerprint(make_case(name)));
  }
  std::uint64_t hash = 0;
  mix(hash, prints);
  EXPECT_EQ(hash, 8281065080641074316U);
  EXPECT_EQ(fingerprint(make_case("far_blocks")), 2103783172282057629U);
}

TEST(Cases, TheSeedChangesThem) {
  for (const std::string& name : case_names()) {
    if (name == "far_blocks") continue;  // Large, and drawn like the others.
    EXPECT_NE(fingerprint(make_case(name, 1)), fingerprint(make_case(name, 2))) << name;
  }
}

TEST(Cases, EveryCodeHasEverySlotAndLiteralsOfEveryOtherValue) {
  for (const auto& [name, last_slot, dictionary] :
       {std::tuple("every_code", 36, 36), std::tuple("every_code_high", 37, 34)}) {
    const std::set<int> slots = slots_in(make_case(name));
    for (int slot = 0; slot <= last_slot; ++slot) EXPECT_EQ(slots.count(slot), 1U) << name << slot;
    EXPECT_GE(std::distance(slots.lower_bound(256), slots.end()), 256 - dictionary) << name;
  }
}

TEST(Cases, RawAndMixedBlocksAreStoredSo) {
  const auto coded = [](const Case& inputs) {
    std::string flags;
    for (Index block = 0; block < block_count(inputs.n, inputs.k); ++block) {
      flags += read_index_entry(inputs.index, block).coded ? 'c' : 'r';
    }
    return flags;
  };
  EXPECT_EQ(coded(make_case("raw_blocks")), "rr");
  EXPECT_EQ(coded(make_case("mixed_blocks")), "crrc");
}

TEST(Cases, IdentityGivesTheWeight) {
  const Case inputs = make_case("identity");
  const HalfMatrix output = inputs.expected();
  EXPECT_EQ(static_cast<float>(output(287, 143)), inputs.dense_view()(143, 287));
  EXPECT_EQ(static_cast<float>(output(5, 130)), inputs.dense_view()(130, 5));
}

TEST(Cases, StrictLeavesOutOnlyShapesPastTheManual) {
  const std::vector<std::string> strict = case_names(true);
  for (const std::string& name : case_names()) {
    const Case c = make_case(name);
    const bool promised = c.x_shape.size() == 2 && c.m <= 256 && c.k % 64 == 0 && c.k > 256 &&
                          c.n % 64 == 0 && c.n >= 128;
    EXPECT_EQ(std::count(strict.begin(), strict.end(), name), promised ? 1 : 0) << name;
  }
  EXPECT_THAT(probe_names(), ::testing::IsSubsetOf(strict));
}

TEST(Cases, ARandomOneHasTheChosenShapeAndDistribution) {
  const Case inputs = random_case({2, 3, 100}, 50, Distribution::sparse, Mode::high, 9);
  EXPECT_EQ(inputs.name, "sparse_m6_k100_n50_high");
  EXPECT_EQ(inputs.x.size(), 600U);
  EXPECT_GT(std::count(inputs.dense.begin(), inputs.dense.end(), 0), 4750);
  EXPECT_EQ(static_cast<std::uint8_t>(inputs.weight[0]), 0x88);
}

TEST(Cases, AHandMadeOneNeedsItsWeightInOnlyOneForm) {
  const Case whole = make_case("narrow_block");
  Case own;
  std::tie(own.m, own.n, own.k) = std::tie(whole.m, whole.n, whole.k);
  std::tie(own.x, own.bias, own.deq_scale) = std::tie(whole.x, whole.bias, whole.deq_scale);
  EXPECT_THAT([&] { own.expected(); }, ThrowsMessage<Error>(HasSubstr("case: expected a weight")));
  Case dense_only = own;
  dense_only.dense = whole.dense;
  std::tie(own.weight, own.index) = std::tie(whole.weight, whole.index);
  const HalfMatrix expected =
      reference::linear(whole.x_view(), whole.dense_view(), whole.bias, whole.deq_scale);
  for (const Case& inputs : {own, dense_only}) {
    EXPECT_TRUE(same_bits(inputs.expected(), expected));
    EXPECT_TRUE(check(inputs, expected).passed());
  }
}

TEST(Cases, BadRequestsAreRefused) {
  EXPECT_THAT([] { make_case("nonesuch"); }, ThrowsMessage<Error>(HasSubstr("\"nonesuch\"")));
  EXPECT_THROW(random_case({4}, 8), Error);
  Case edited = make_case("pruned");
  edited.bias.pop_back();
  EXPECT_THROW(edited.expected(), Error);
  EXPECT_THROW(random_case({4, kMaxK + 1}, 8), Error);
  EXPECT_THROW(random_case({4, 8}, 0), Error);
  EXPECT_THROW(random_case({1, kMaxK}, Index{1} << 30), Error);
}

}  // namespace
}  // namespace linsparse
