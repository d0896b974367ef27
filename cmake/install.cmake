# The shared library, the install rules and the package. An installed copy may be moved.
include(CMakePackageConfigHelpers)

set(private_dir ${CMAKE_INSTALL_LIBDIR}/posenc)
set(cmake_dir ${CMAKE_INSTALL_LIBDIR}/cmake/posenc)

add_library(posenc_shared SHARED $<TARGET_OBJECTS:posenc>)
add_library(posenc::shared ALIAS posenc_shared)
if(POSENC_CONFIG)
  target_sources(posenc_shared PRIVATE $<TARGET_OBJECTS:posenc_config>)
endif()
set_target_properties(posenc_shared PROPERTIES
  OUTPUT_NAME posenc EXPORT_NAME shared LINKER_LANGUAGE CXX LIBRARY_OUTPUT_DIRECTORY lib
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
target_compile_features(posenc_shared INTERFACE cxx_std_17)
target_include_directories(posenc_shared INTERFACE $<TARGET_PROPERTY:posenc,INTERFACE_INCLUDE_DIRECTORIES>)
target_link_libraries(posenc_shared PRIVATE ${POSENC_HWY} $<$<BOOL:${POSENC_OPENMP}>:OpenMP::OpenMP_CXX>)
target_link_options(posenc_shared PRIVATE LINKER:--version-script=${CMAKE_CURRENT_LIST_DIR}/exports.map)
target_link_options(posenc_shared PRIVATE LINKER:-z,nodelete) # OpenMP's threads outlive a dlclose

# Highway goes along, in a directory where it cannot take the place of the system's.
get_target_property(highway_type ${POSENC_HWY} TYPE)
get_target_property(highway_imported ${POSENC_HWY} IMPORTED)
if(highway_type STREQUAL STATIC_LIBRARY)
  install(FILES $<TARGET_FILE:${POSENC_HWY}> DESTINATION ${private_dir})
elseif(highway_imported)
  install(IMPORTED_RUNTIME_ARTIFACTS ${POSENC_HWY} LIBRARY DESTINATION ${private_dir})
else()
  install(TARGETS ${POSENC_HWY} LIBRARY DESTINATION ${private_dir} NAMELINK_SKIP)
endif()

get_property(exported GLOBAL PROPERTY POSENC_EXPORTED)
get_property(plugins GLOBAL PROPERTY POSENC_PLUGINS)
set_target_properties(posenc_shared ${plugins} PROPERTIES INSTALL_RPATH $ORIGIN/posenc)
install(TARGETS ${exported} posenc_shared EXPORT posenc)
install(TARGETS ${plugins} LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
if(POSENC_TOOL)
  cmake_path(RELATIVE_PATH CMAKE_INSTALL_FULL_LIBDIR BASE_DIRECTORY ${CMAKE_INSTALL_FULL_BINDIR} OUTPUT_VARIABLE to_lib)
  set_target_properties(posenc_tool PROPERTIES INSTALL_RPATH $ORIGIN/${to_lib}/posenc)
  install(TARGETS posenc_tool)
endif()
install(DIRECTORY include/posenc TYPE INCLUDE)
install(FILES LICENSE THIRD_PARTY.md CHANGELOG.md TYPE DOC)

install(EXPORT posenc NAMESPACE posenc:: FILE posenc-targets.cmake DESTINATION ${cmake_dir})
write_basic_package_version_file(posenc-config-version.cmake COMPATIBILITY SameMajorVersion)
set(pkgconfig_dir ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig)
cmake_path(RELATIVE_PATH CMAKE_INSTALL_FULL_INCLUDEDIR BASE_DIRECTORY ${pkgconfig_dir} OUTPUT_VARIABLE to_include)
set(highway_file $<TARGET_FILE_NAME:${POSENC_HWY}>)
foreach(name posenc-config.cmake posenc.pc)
  configure_file(cmake/${name}.in ${name}.in @ONLY)
  file(GENERATE OUTPUT ${name} INPUT ${PROJECT_BINARY_DIR}/${name}.in)
endforeach()
install(FILES ${PROJECT_BINARY_DIR}/posenc-config.cmake ${PROJECT_BINARY_DIR}/posenc-config-version.cmake
  DESTINATION ${cmake_dir})
install(FILES ${PROJECT_BINARY_DIR}/posenc.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ)
  set(CPACK_SYSTEM_NAME ${CMAKE_SYSTEM_NAME}-${CMAKE_SYSTEM_PROCESSOR})
  set(CPACK_STRIP_FILES ON)
  include(CPack)
endif()
