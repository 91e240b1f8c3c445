find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module
  ${SKBUILD_SABI_COMPONENT})
if(NOT nanobind_DIR)
  execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
    OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
endif()
find_package(nanobind CONFIG REQUIRED)

linsparse_glob_sources(module_sources .)
# nanobind has the stable ABI from Python 3.12 on, and uses it if the wheel asks for it.
nanobind_add_module(linsparse_python STABLE_ABI NB_SUPPRESS_WARNINGS ${module_sources})
linsparse_configure_target(linsparse_python)
target_include_directories(linsparse_python PRIVATE ${PROJECT_SOURCE_DIR}/tools)
target_link_libraries(linsparse_python PRIVATE linsparse::files linsparse_transformer ${CMAKE_DL_LIBS})
if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  # Another extension may hold another version of the library.
  target_link_options(linsparse_python PRIVATE LINKER:--exclude-libs,ALL)
endif()

# The build folder's python/ is a whole package, for PYTHONPATH: the extension, its stub, and links
# to the Python sources.
set(package ${PROJECT_BINARY_DIR}/python/linsparse)
set_target_properties(linsparse_python PROPERTIES
  OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY $<1:${package}>)
file(MAKE_DIRECTORY ${package})
file(GLOB entries CONFIGURE_DEPENDS linsparse/*)
list(FILTER entries EXCLUDE REGEX __pycache__)
foreach(entry IN LISTS entries)
  cmake_path(GET entry FILENAME name)
  file(CREATE_LINK ${entry} ${package}/${name} SYMBOLIC)
endforeach()

# The stub is generated from the built extension, so the two cannot drift apart.
nanobind_add_stub(linsparse_python_stub
  MODULE linsparse._core
  OUTPUT ${package}/_core.pyi
  PYTHON_PATH ${PROJECT_BINARY_DIR}/python
  PATTERN_FILE ${CMAKE_CURRENT_SOURCE_DIR}/stub_prefix.txt
  DEPENDS linsparse_python)

if(SKBUILD)
  install(TARGETS linsparse_python DESTINATION linsparse)
  install(FILES ${package}/_core.pyi DESTINATION linsparse)
endif()
