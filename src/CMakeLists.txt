add_library(linsparse STATIC
  support/text.cc
)
add_library(linsparse::linsparse ALIAS linsparse)
linsparse_configure_target(linsparse)
target_compile_features(linsparse PUBLIC cxx_std_17)
target_include_directories(linsparse PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(linsparse PUBLIC Eigen3::Eigen PRIVATE Threads::Threads)

add_subdirectory(kit)
