#include "peers.h"

#include <dlfcn.h>
#include <zstd.h>

#include <algorithm>
#include <numeric>
#include <oneapi/dnnl/dnnl.hpp>
#include <optional>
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
  if (kernels == "avxvnni") dnnl::set_max_cpu_isa(dnnl::cpu_isa::avx2_vnni);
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
  std::optional<HugeBuffer> weight_memory;
  dnnl::memory plain_weights;
  std::unordered_map<int, dnnl::memory> arguments;
  Index m;

  template <class T>
  T* argument(int which) const {
    return static_cast<T*>(arguments.at(which).get_data_handle());
  }

  template <class X, class Gemm>
  void call(Gemm gemm) const {
    const Index n = dense.rows();
    const Index k = dense.cols();
    constexpr std::int32_t kNoOffset = 0;
    if (gemm('N', 'T', 'F', m, n, k, 1, argument<X>(DNNL_ARG_SRC), k, 0, dense.data(), k, 0, 0,
             argument<std::int32_t>(DNNL_ARG_DST), n, &kNoOffset) != dnnl::status::success) {
      throw std::runtime_error("oneDNN's gemm failed");
    }
  }
};

OneDnn::OneDnn(Int8View x, Int8View dense, Setup setup) : state_(new State) {
  using Type = dnnl::memory::data_type;
  using Tag = dnnl::memory::format_tag;
  State& s = *state_;
  s.setup = setup;
  s.dense = dense;
  s.m = x.rows();
  const bool prepacked = setup.route == Route::prepacked;
  const dnnl::memory::desc source({x.rows(), x.cols()}, setup.unsigned_x ? Type::u8 : Type::s8,
                                  Tag::ab);
  const dnnl::memory::desc plain({dense.cols(), dense.rows()}, Type::s8, Tag::ba);
  const dnnl::memory::desc any({dense.cols(), dense.rows()}, Type::s8, Tag::any);
  const dnnl::memory::desc sums({x.rows(), dense.rows()}, Type::s32, Tag::ab);
  s.description = {s.engine, source, prepacked ? any : plain, sums};
  s.matmul = dnnl::matmul(s.description);
  s.plain_weights = {plain, s.engine, const_cast<std::int8_t*>(dense.data())};
  s.arguments = {{DNNL_ARG_SRC, {source, s.engine}},
                 {DNNL_ARG_WEIGHTS, s.plain_weights},
                 {DNNL_ARG_DST, {sums, s.engine}}};
  std::transform(x.data(), x.data() + x.rows() * x.cols(), s.argument<std::int8_t>(DNNL_ARG_SRC),
                 [&](std::int8_t value) { return setup.unsigned_x ? value ^ -128 : value; });
  if (prepacked) reorder();
}

OneDnn::~OneDnn() = default;

void OneDnn::reorder() {
  State& s = *state_;
  const dnnl::memory::desc layout = s.description.weights_desc();
  dnnl::memory packed(layout, s.engine, s.weight_memory.emplace(layout.get_size()).data());
  dnnl::reorder(s.plain_weights, packed).execute(s.stream, s.plain_weights, packed);
  s.stream.wait();
  s.arguments[DNNL_ARG_WEIGHTS] = packed;
}

void OneDnn::multiply() {
  State& s = *state_;
  if (s.setup.route == Route::gemm) {
    return s.setup.unsigned_x ? s.call<std::uint8_t>(dnnl::gemm_u8s8s32)
                              : s.call<std::int8_t>(dnnl::gemm_s8s8s32);
  }
  s.matmul.execute(s.stream, s.arguments);
  s.stream.wait();
}

std::vector<std::int32_t> OneDnn::sums() const {
  const State& s = *state_;
  const auto* const result = s.argument<std::int32_t>(DNNL_ARG_DST);
  std::vector<std::int32_t> sums(result, result + s.m * s.dense.rows());
  for (Index j = 0; s.setup.unsigned_x && j < s.dense.rows(); ++j) {
    const int excess = 128 * std::accumulate(&s.dense(j, 0), &s.dense(j, 0) + s.dense.cols(), 0);
    for (std::size_t i = j; i < sums.size(); i += s.dense.rows()) sums[i] -= excess;
  }
  return sums;
}

std::string OneDnn::implementation() const {
  const Setup setup = state_->setup;
  const char* const x_type = setup.unsigned_x ? "u8" : "s8";
  if (setup.route == Route::gemm) return text("gemm {}", x_type);
  return text("{} {} {}", state_->description.impl_info_str(), x_type,
              setup.route == Route::prepacked ? "prepacked" : "plain");
}

std::unique_ptr<OneDnn> OneDnn::fastest(Int8View x, Int8View dense, bool may_prepack) {
  std::unique_ptr<OneDnn> best;
  double best_seconds = 0;
  for (const Route route : {Route::gemm, Route::plain, Route::prepacked}) {
    if (route == Route::prepacked && !may_prepack) continue;
    for (const bool unsigned_x : {false, true}) {
      auto candidate = std::make_unique<OneDnn>(x, dense, Setup{route, unsigned_x});
      const Call multiply = [&] { candidate->multiply(); };
      const double seconds = std::min(take_turn(multiply), take_turn(multiply));
      if (best && seconds >= best_seconds) continue;
      best = std::move(candidate);
      best_seconds = seconds;
    }
  }
  return best;
}

bool OneDnn::may_saturate() {
  using Isa = dnnl::cpu_isa;
  const Isa isa = dnnl::get_effective_cpu_isa();
  return isa == Isa::sse41 || isa == Isa::avx || isa == Isa::avx2 || isa == Isa::avx512_core;
}

struct OneDnnFloat::State {
  dnnl::engine engine{dnnl::engine::kind::cpu, 0};
  dnnl::stream stream{engine};
  dnnl::matmul matmul;
  std::optional<HugeBuffer> weight_memory;
  std::unordered_map<int, dnnl::memory> arguments;
};

OneDnnFloat::OneDnnFloat(MatrixView<const float> x, MatrixView<const float> dense)
    : state_(new State) {
  using Tag = dnnl::memory::format_tag;
  State& s = *state_;
  const auto matrix = [](Index rows, Index cols, Tag tag) {
    return dnnl::memory::desc({rows, cols}, dnnl::memory::data_type::f32, tag);
  };
  const dnnl::matmul::primitive_desc description(s.engine, matrix(x.rows(), x.cols(), Tag::ab),
                                                 matrix(dense.cols(), dense.rows(), Tag::any),
                                                 matrix(x.rows(), dense.rows(), Tag::ab));
  s.matmul = dnnl::matmul(description);
  const dnnl::memory::desc layout = description.weights_desc();
  dnnl::memory packed(layout, s.engine, s.weight_memory.emplace(layout.get_size()).data());
  dnnl::memory plain(matrix(dense.cols(), dense.rows(), Tag::ba), s.engine,
                     const_cast<float*>(dense.data()));
  dnnl::reorder(plain, packed).execute(s.stream, plain, packed);
  s.stream.wait();
  s.arguments = {{DNNL_ARG_SRC, {description.src_desc(), s.engine}},
                 {DNNL_ARG_WEIGHTS, packed},
                 {DNNL_ARG_DST, {description.dst_desc(), s.engine}}};
  std::copy_n(x.data(), x.rows() * x.cols(),
              static_cast<float*>(s.arguments.at(DNNL_ARG_SRC).get_data_handle()));
}

OneDnnFloat::~OneDnnFloat() = default;

void OneDnnFloat::multiply() {
  state_->matmul.execute(state_->stream, state_->arguments);
  state_->stream.wait();
}

const float* OneDnnFloat::sums() const {
  return static_cast<const float*>(state_->arguments.at(DNNL_ARG_DST).get_data_handle());
}

}  // namespace linsparse::bench
