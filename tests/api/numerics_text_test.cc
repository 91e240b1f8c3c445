// The text form of `Numerics`.
#include "linsparse/identify.h"
#include "support/testing.h"

namespace linsparse::test {
namespace {

TEST(NumericsText, NamesTheModelAndWhatDepartsFromIt) {
  EXPECT_EQ(to_string(Numerics{}), "documented");
  EXPECT_EQ(to_string(Numerics{Model::ieee, 32, Accumulator::float32, Overflow::infinity}), "ieee");
  EXPECT_EQ(to_string(Numerics{Model::ieee, 19, Accumulator::round16, Overflow::saturate}),
            "ieee,scale_bits=19,accumulator=round16,overflow=saturate");
}

TEST(NumericsText, ReadsWhatItPrints) {
  for (const Numerics& numerics : all_numerics()) {
    EXPECT_EQ(parse_numerics(to_string(numerics)), numerics);
  }
}

TEST(NumericsText, TakesPartsInAnyOrderAndWithSpaces) {
  EXPECT_EQ(parse_numerics(" scale_bits = 19 , ieee\r\n"), (Numerics{Model::ieee, 19}));
  EXPECT_EQ(parse_numerics("scale_bits=19"), (Numerics{Model::documented, 19}));
}

TEST(NumericsText, RefusesWhatIsUnknownEmptyOrRepeated) {
  EXPECT_REFUSED(parse_numerics(""), invalid_param, "documented or ieee");
  EXPECT_REFUSED(parse_numerics("ieee,"), invalid_param, "documented or ieee");
  EXPECT_REFUSED(parse_numerics("bits=19"), invalid_param, "scale_bits, accumulator or overflow");
  EXPECT_REFUSED(parse_numerics("scale_bits=20"), invalid_param, "32 or 19");
  EXPECT_REFUSED(parse_numerics("ieee,documented"), invalid_param, "the model is given twice");
  EXPECT_REFUSED(parse_numerics("scale_bits=19,scale_bits=32"), invalid_param, "given twice");
}

}  // namespace
}  // namespace linsparse::test
