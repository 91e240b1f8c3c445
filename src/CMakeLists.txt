add_library(linsparse STATIC
  api/atb.cc
  api/checks.cc
  api/generate.cc
  api/layer.cc
  api/linear_sparse.cc
  api/numerics.cc
  api/version.cc
  codec/block_decoder.cc
  codec/block_encoder.cc
  codec/compress.cc
  codec/decompress.cc
  codec/dictionary.cc
  codec/rows.cc
  codec/stream_decoder.cc
  engine/decoded_tiles.cc
  engine/driver.cc
  engine/epilogue.cc
  engine/packed_x.cc
  engine/plan.cc
  engine/prepared_tiles.cc
  format/grid.cc
  format/index.cc
  reference/arithmetic.cc
  reference/decoder.cc
  reference/gemm.cc
  support/copy.cc
  support/pages.cc
  support/parallel.cc
  support/text.cc
)
add_library(linsparse::linsparse ALIAS linsparse)
linsparse_configure_target(linsparse)
target_compile_features(linsparse PUBLIC cxx_std_17)
target_include_directories(linsparse PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(linsparse PUBLIC Eigen3::Eigen PRIVATE Threads::Threads)
set_source_files_properties(api/version.cc PROPERTIES
  COMPILE_DEFINITIONS LINSPARSE_VERSION="${PROJECT_VERSION}")

include(kernels/Kernels.cmake)
add_subdirectory(kit)
