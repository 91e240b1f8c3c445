# Each instruction set's files get its flags, and no other file does. They are optimised in every
# build type, because they are written for a compiler that inlines and unrolls. Sanitizers get less.
function(linsparse_add_kernels)
  cmake_parse_arguments(PARSE_ARGV 0 arg "" "" "SOURCES;FLAGS")
  list(TRANSFORM arg_SOURCES PREPEND kernels/)
  target_sources(linsparse PRIVATE ${arg_SOURCES})
  set(optimize -O3)
  if(CMAKE_CXX_FLAGS MATCHES "-fsanitize=")
    set(optimize -O1 -DLINSPARSE_SANITIZED)
  endif()
  set_source_files_properties(${arg_SOURCES} PROPERTIES
    COMPILE_OPTIONS "${optimize};-fno-lto;-ffp-contract=off;${arg_FLAGS}"
    SKIP_UNITY_BUILD_INCLUSION ON
    SKIP_PRECOMPILE_HEADERS ON)
endfunction()

linsparse_add_kernels(SOURCES portable/dequantizer.cc portable/encoder.cc portable/multiplier.cc
                              portable/half_multiplier.cc portable/quantizer.cc)

if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64|amd64)$")
  set(avx2 -mavx2 -mbmi -mbmi2 -mf16c -mfma -mpopcnt)
  set(avx512 ${avx2} -mavx512f -mavx512bw -mavx512dq -mavx512vl -mavx512vnni)
  # An older compiler gives a library without this set.
  include(CheckCXXCompilerFlag)
  check_cxx_compiler_flag(-mavxvnni LINSPARSE_HAS_AVXVNNI_FLAG)
  set(avxvnni ${avx2} -mavxvnni)
  set(vbmi -mavx512vbmi -mavx512vbmi2)
  option(LINSPARSE_EMULATE_AVX512
    "For testing: run the avx512 and avxvnni kernels on AVX2, through SIMDe" OFF)
  if(LINSPARSE_EMULATE_AVX512)
    set(avx512 ${avx2} -O1 -Wno-psabi -include${PROJECT_SOURCE_DIR}/tests/kernels/avx512_emulation.h)
    set(avxvnni ${avx512})
    set(vbmi)
    set_source_files_properties(kernels/dispatch.cc PROPERTIES
      COMPILE_DEFINITIONS LINSPARSE_EMULATE_AVX512)
  endif()
  target_compile_definitions(linsparse PRIVATE LINSPARSE_X86_KERNELS)
  linsparse_add_kernels(SOURCES avx2/decoder.cc avx2/dequantizer.cc avx2/encoder.cc avx2/multiplier.cc
                                avx2/half_multiplier.cc avx2/quantizer.cc FLAGS ${avx2})
  linsparse_add_kernels(SOURCES avx512/dequantizer.cc avx512/half_multiplier.cc avx512/multiplier.cc
                                avx512/quantizer.cc FLAGS ${avx512})
  linsparse_add_kernels(SOURCES avx512/decoder.cc avx512/encoder.cc avx512/outlier_groups.cc
                        FLAGS ${avx512} ${vbmi})
  if(LINSPARSE_HAS_AVXVNNI_FLAG)
    set_property(SOURCE kernels/dispatch.cc APPEND PROPERTY COMPILE_DEFINITIONS LINSPARSE_AVXVNNI)
    linsparse_add_kernels(SOURCES avxvnni/multiplier.cc FLAGS ${avxvnni})
  endif()
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$")
  target_compile_definitions(linsparse PRIVATE LINSPARSE_ARM_KERNELS)
  linsparse_add_kernels(SOURCES neon/decoder.cc neon/dequantizer.cc neon/half_multiplier.cc
                                neon/quantizer.cc)
  linsparse_add_kernels(SOURCES neon/multiplier.cc FLAGS -march=armv8.2-a+dotprod)
endif()
