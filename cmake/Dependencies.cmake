find_package(Threads REQUIRED)
find_package(Eigen3 REQUIRED NO_MODULE)
find_package(fmt REQUIRED)

if(LINSPARSE_BUILD_TOOLS)
  find_package(CLI11 REQUIRED)
  find_package(nlohmann_json REQUIRED)
endif()
if(LINSPARSE_BUILD_TESTS)
  find_package(GTest REQUIRED)
endif()

# fmt is compiled into the library under another name, so a consumer may bring any fmt or none.
add_library(linsparse_fmt INTERFACE)
target_link_libraries(linsparse_fmt INTERFACE fmt::fmt-header-only)
target_compile_definitions(linsparse_fmt INTERFACE fmt=linsparse_fmt)
