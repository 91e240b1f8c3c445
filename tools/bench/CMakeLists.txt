find_package(benchmark REQUIRED)
find_package(dnnl 3 CONFIG REQUIRED)
find_package(zstd CONFIG REQUIRED)

add_executable(linsparse_bench
  contests.cc half_contests.cc machine.cc main.cc peers.cc table.cc timing.cc)
linsparse_configure_target(linsparse_bench)
target_link_libraries(linsparse_bench PRIVATE
  linsparse_files benchmark::benchmark DNNL::dnnl zstd::libzstd_shared ${CMAKE_DL_LIBS})
# conda-forge's oneDNN needs its own, newer libstdc++, which it finds at run time.
target_link_options(linsparse_bench PRIVATE LINKER:--allow-shlib-undefined)
