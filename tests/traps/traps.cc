// Mistakes that the compiler must point out, each behind a macro, and the right forms.
#include <linsparse/linsparse.h>

#include <vector>

using namespace linsparse;

void use(Int8View, CompressedView, Bytes, Bias, DeqScales);

void traps(const Int8Matrix& dense, const Compressed& w, const std::vector<std::int64_t>& words) {
  [[maybe_unused]] const Int8View block = dense.block(0, 0, 1, 1);
  [[maybe_unused]] const Int8View transposed = dense.transpose();
  [[maybe_unused]] const Bytes row = dense.row(0);
  [[maybe_unused]] const Bytes copy = Bytes(w.weight);
  const std::vector<std::uint8_t> unsigned_bytes(8);
  [[maybe_unused]] const Bytes held = unsigned_bytes;
  [[maybe_unused]] const DeqScales made = make_deq_scale(1);
  [[maybe_unused]] const DeqScales element = words[0];
  [[maybe_unused]] const DeqScales bits = 0x3F800000UL;
  use(decompress(w), compress(dense), compress(dense).index, random_bias(1, 1),
      random_deq_scales(1, 1));

#if defined(SIGNED_LITERAL_SCALE)
  use(dense, w, w.index, {}, 1L);
#elif defined(DANGLING_COMPRESSED)
  [[maybe_unused]] const CompressedView view = compress(dense);
#elif defined(DANGLING_MATRIX)
  [[maybe_unused]] const Int8View view = decompress(w);
#elif defined(DANGLING_BYTES)
  [[maybe_unused]] const Bytes view = std::vector<std::int8_t>(8);
#elif defined(DANGLING_BIAS)
  [[maybe_unused]] const Bias view = random_bias(1, 1);
#elif defined(DANGLING_SCALES)
  [[maybe_unused]] const DeqScales view = random_deq_scales(1, 1);
#endif
}
