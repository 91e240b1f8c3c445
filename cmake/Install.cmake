# `cmake --install`. Every path in the result is relative, so the prefix can be moved.
if(SKBUILD)
  # A wheel holds the module, whose rules are in tools/python, and the command.
  install(TARGETS linsparse_cli DESTINATION ${SKBUILD_SCRIPTS_DIR})
  return()
endif()

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/linsparse)
set(pkgconfig_dir ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

set(libraries linsparse)
foreach(optional linsparse_files linsparse_c)
  if(TARGET ${optional})
    list(APPEND libraries ${optional})
  endif()
endforeach()
install(TARGETS ${libraries} EXPORT linsparse INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/linsparse TYPE INCLUDE)

# A folder that is laid out like CANN's and ATB's own. No compiler searches it unless told to.
if(TARGET linsparse_cann)
  list(APPEND libraries linsparse_cann)
  set(cann_home ${CMAKE_INSTALL_LIBDIR}/linsparse-cann)
  install(TARGETS linsparse_cann EXPORT linsparse INCLUDES DESTINATION ${cann_home}/include)
  install(DIRECTORY include/linsparse-cann/ DESTINATION ${cann_home}/include)
  foreach(folder lib lib64)
    foreach(name ascendcl nnopbase opapi opapi_nn atb)
      install(FILES cmake/cann_library.ld DESTINATION ${cann_home}/${folder} RENAME lib${name}.so)
    endforeach()
  endforeach()
endif()

install(FILES LICENSE TYPE DOC)
if(LINSPARSE_BUILD_TOOLS)
  install(TARGETS linsparse_cli)
endif()

# Our headers include Eigen's, so an Eigen that had to be downloaded goes with them.
set(eigen_dir ${CMAKE_INSTALL_INCLUDEDIR}/linsparse/eigen3)
if(Eigen3_DOWNLOADED)
  install(DIRECTORY ${Eigen3_DOWNLOADED}/Eigen DESTINATION ${eigen_dir})
  file(GLOB eigen_licences ${Eigen3_DOWNLOADED}/COPYING.*)
  install(FILES ${eigen_licences} DESTINATION ${eigen_dir})
  set(pc_eigen_flags " -I\${includedir}/linsparse/eigen3")
else()
  set(pc_requires "eigen3 >= 3.4")
endif()

install(EXPORT linsparse NAMESPACE linsparse:: FILE linsparseTargets.cmake
  DESTINATION ${package_dir})
configure_package_config_file(cmake/linsparseConfig.cmake.in package/linsparseConfig.cmake
  INSTALL_DESTINATION ${package_dir} PATH_VARS eigen_dir NO_SET_AND_CHECK_MACRO)
# Before 1.0, a minor version may break what the one before it promised.
write_basic_package_version_file(package/linsparseConfigVersion.cmake
  COMPATIBILITY SameMinorVersion)
install(FILES
  ${PROJECT_BINARY_DIR}/package/linsparseConfig.cmake
  ${PROJECT_BINARY_DIR}/package/linsparseConfigVersion.cmake
  DESTINATION ${package_dir})

file(RELATIVE_PATH pc_includedir
  ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
foreach(library IN LISTS libraries)
  string(REPLACE _ - pc ${library}.pc)
  configure_file(cmake/${pc}.in package/${pc} @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/package/${pc} DESTINATION ${pkgconfig_dir})
endforeach()
