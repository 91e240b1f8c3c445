linsparse_glob_sources(sources support format kernels codec engine reference api testing c_api)
add_library(linsparse STATIC ${sources})
add_library(linsparse::linsparse ALIAS linsparse)
linsparse_configure_target(linsparse)
target_compile_features(linsparse PUBLIC cxx_std_17)
target_include_directories(linsparse PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(linsparse PUBLIC Eigen3::Eigen PRIVATE Threads::Threads)
set_source_files_properties(api/options.cc PROPERTIES
  COMPILE_DEFINITIONS LINSPARSE_VERSION="${PROJECT_VERSION}")
include(kernels/Kernels.cmake)
include(transformer/Transformer.cmake)

if(LINSPARSE_BUILD_SHARED)
  set(exports ${CMAKE_CURRENT_SOURCE_DIR}/c_api/exports.map)
  add_library(linsparse_c SHARED $<TARGET_OBJECTS:linsparse>)
  add_library(linsparse::c ALIAS linsparse_c)
  set_target_properties(linsparse_c PROPERTIES EXPORT_NAME c LINKER_LANGUAGE CXX LINK_DEPENDS ${exports}
    VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
  target_include_directories(linsparse_c INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  target_link_libraries(linsparse_c PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
  target_link_options(linsparse_c PRIVATE LINKER:--version-script=${exports})
endif()

if(NOT LINSPARSE_BUILD_FILES)
  return()
endif()

add_library(linsparse_files STATIC)
add_library(linsparse::files ALIAS linsparse_files)
linsparse_configure_target(linsparse_files)
target_link_libraries(linsparse_files PUBLIC linsparse PRIVATE $<BUILD_INTERFACE:linsparse_json>)
if(NOT PROJECT_IS_TOP_LEVEL AND NOT LINSPARSE_INSTALL)
  set_target_properties(linsparse_files PROPERTIES EXCLUDE_FROM_ALL ON) # Built once it is linked.
endif()
# A folder's files are compiled as one, so that they pay for their headers once.
set_target_properties(linsparse_files PROPERTIES
  EXPORT_NAME files UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
foreach(folder io replay)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cc)
  target_sources(linsparse_files PRIVATE ${sources})
  set_source_files_properties(${sources} PROPERTIES UNITY_GROUP ${folder})
endforeach()
file(GLOB_RECURSE sources CONFIGURE_DEPENDS checkpoint/*.cc)
target_sources(linsparse_files PRIVATE ${sources})

# `linsparse probe` writes this script, so it is compiled in.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS replay/run_on_npu.py)
file(READ replay/run_on_npu.py probe_script)
file(CONFIGURE OUTPUT run_on_npu.inc CONTENT [[R"python(@probe_script@)python"]] @ONLY)
target_include_directories(linsparse_files PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
