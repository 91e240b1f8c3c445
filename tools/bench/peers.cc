#include "peers.h"

#include <dlfcn.h>
#include <zstd.h>

#include <algorithm>
#include <numeric>
#include <oneapi/dnnl/dnnl.hpp>
#include <stdexcept>
#include <vector>

#include "support/text.h"
#include "timing.h"

namespace linsparse::bench {
namespace {

std::size_t checked(std::size_t zstd_result) {
  if (ZSTD_isError(zstd_result) != 0) throw std::runtime_error(ZSTD_getErrorName(zstd_result));
  return zstd_result;
}

}  // namespace

std::string set_up_peers(std::string_view kernels) {
  if (kernels == "avx2") dnnl::set_max_cpu_isa(dnnl::cpu_isa::avx2);
  // Whichever OpenMP library oneDNN brought along, which need not be this compiler's.
  void* const set_threads = dlsym(RTLD_DEFAULT, "omp_set_num_threads");
  if (set_threads == nullptr) throw std::runtime_error("expected oneDNN's OpenMP build");
  reinterpret_cast<void (*)(int)>(set_threads)(1);
  const dnnl::version_t& version = *dnnl::version();
  return text("oneDNN {}.{}.{}, zstd {}", version.major, version.minor, version.patch,
              ZSTD_versionString());
}

struct Zstd::State {
  const std::int8_t* dense;
  std::size_t dense_size;
  std::vector<char> compressed = std::vector<char>(ZSTD_compressBound(dense_size));
  std::size_t compressed_size = 0;
  std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> encoder{ZSTD_createCCtx(), ZSTD_freeCCtx};
  std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> decoder{ZSTD_createDCtx(), ZSTD_freeDCtx};
};

Zstd::Zstd(Int8View dense)
    : state_(new State{dense.data(), static_cast<std::size_t>(dense.rows() * dense.cols())}) {
  compress();
}

Zstd::~Zstd() = default;

void Zstd::compress() {
  State& s = *state_;
  s.compressed_size = checked(ZSTD_compressCCtx(s.encoder.get(), s.compressed.data(),
                                                s.compressed.size(), s.dense, s.dense_size, 1));
}

void Zstd::decompress(std::int8_t* out) {
  State& s = *state_;
  checked(ZSTD_decompressDCtx(s.decoder.get(), out, s.dense_size, s.compressed.data(),
                              s.compressed_size));
}

Index Zstd::compressed_size() const { return static_cast<Index>(state_->compressed_size); }

struct OneDnn::State {
  dnnl::engine engine{dnnl::engine::kind::cpu, 0};
  dnnl::stream stream{engine};
  dnnl::matmul::primitive_desc description;
  dnnl::matmul matmul;
  Setup setup;
  Int8View dense;
  std::vector<std::int8_t> x;
  dnnl::memory plain_weights;
  std::unordered_map<int, dnnl::memory> arguments;
};

OneDnn::OneDnn(Int8View x, Int8View dense, Setup setup) : state_(new State) {
  using Type = dnnl::memory::data_type;
  using Tag = dnnl::memory::format_tag;
  State& s = *state_;
  s.setup = setup;
  s.dense = dense;
  s.x.assign(x.data(), x.data() + x.rows() * x.cols());
  for (std::int8_t& value : s.x) value ^= setup.unsigned_x ? -128 : 0;
  const dnnl::memory::desc source({x.rows(), x.cols()}, setup.unsigned_x ? Type::u8 : Type::s8,
                                  Tag::ab);
  const dnnl::memory::desc plain({dense.cols(), dense.rows()}, Type::s8, Tag::ba);
  const dnnl::memory::desc any({dense.cols(), dense.rows()}, Type::s8, Tag::any);
  const dnnl::memory::desc sums({x.rows(), dense.rows()}, Type::s32, Tag::ab);
  s.description = {s.engine, source, setup.prepacked ? any : plain, sums};
  s.matmul = dnnl::matmul(s.description);
  s.plain_weights = {plain, s.engine, const_cast<std::int8_t*>(dense.data())};
  s.arguments = {{DNNL_ARG_SRC, {source, s.engine, s.x.data()}},
                 {DNNL_ARG_WEIGHTS, s.plain_weights},
                 {DNNL_ARG_DST, {sums, s.engine}}};
  if (setup.prepacked) reorder();
}

OneDnn::~OneDnn() = default;

void OneDnn::reorder() {
  State& s = *state_;
  dnnl::memory packed(s.description.weights_desc(), s.engine);
  dnnl::reorder(s.plain_weights, packed).execute(s.stream, s.plain_weights, packed);
  s.stream.wait();
  s.arguments[DNNL_ARG_WEIGHTS] = packed;
}

void OneDnn::multiply() {
  state_->matmul.execute(state_->stream, state_->arguments);
  state_->stream.wait();
}

std::vector<std::int32_t> OneDnn::sums() const {
  const State& s = *state_;
  const dnnl::memory& result = s.arguments.at(DNNL_ARG_DST);
  std::vector<std::int32_t> sums(result.get_desc().get_size() / sizeof(std::int32_t));
  std::copy_n(static_cast<const std::int32_t*>(result.get_data_handle()), sums.size(), sums.data());
  for (Index j = 0; s.setup.unsigned_x && j < s.dense.rows(); ++j) {
    const int excess = 128 * std::accumulate(&s.dense(j, 0), &s.dense(j, 0) + s.dense.cols(), 0);
    for (std::size_t i = j; i < sums.size(); i += s.dense.rows()) sums[i] -= excess;
  }
  return sums;
}

std::string OneDnn::implementation() const {
  const Setup setup = state_->setup;
  return text("{} {} {}", state_->description.impl_info_str(), setup.unsigned_x ? "u8" : "s8",
              setup.prepacked ? "prepacked" : "plain");
}

std::unique_ptr<OneDnn> OneDnn::fastest(Int8View x, Int8View dense, bool may_prepack) {
  std::unique_ptr<OneDnn> best;
  double best_seconds = 0;
  for (const Setup setup : {Setup{false, false}, {false, true}, {true, false}, {true, true}}) {
    if (setup.prepacked && !may_prepack) continue;
    auto candidate = std::make_unique<OneDnn>(x, dense, setup);
    const double seconds = best_time([&] { candidate->multiply(); }, 2);
    if (best && seconds >= best_seconds) continue;
    best = std::move(candidate);
    best_seconds = seconds;
  }
  return best;
}

bool OneDnn::may_saturate() {
  using Isa = dnnl::cpu_isa;
  const Isa isa = dnnl::get_effective_cpu_isa();
  return isa == Isa::sse41 || isa == Isa::avx || isa == Isa::avx2 || isa == Isa::avx512_core;
}

}  // namespace linsparse::bench
