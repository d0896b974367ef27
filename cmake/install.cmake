# The shared library, the install rules and the package. An installed copy may be moved.
include(CMakePackageConfigHelpers)

set(cmake_dir ${CMAKE_INSTALL_LIBDIR}/cmake/posenc)

# It has no run path: that would hide a conda Python's own libraries, and torch could not start after the system's.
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
target_link_libraries(posenc_shared PRIVATE ${POSENC_OPENMP_TARGET} ${CMAKE_DL_LIBS})
target_link_options(posenc_shared PRIVATE $<$<PLATFORM_ID:Linux>:LINKER:--version-script=${CMAKE_CURRENT_LIST_DIR}/exports.map>)
if(MSVC)
  # The objects are the static library's too, so they mark nothing as exported. And that one is posenc.lib.
  set_target_properties(posenc_shared PROPERTIES WINDOWS_EXPORT_ALL_SYMBOLS ON ARCHIVE_OUTPUT_NAME posenc_shared)
endif()

get_property(exported GLOBAL PROPERTY POSENC_EXPORTED)
install(TARGETS ${exported} posenc_shared EXPORT posenc)
if(POSENC_PRELOAD)
  install(TARGETS posenc_ggml_takeover LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}/posenc)
  install(TARGETS posenc_ggml_preload LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
endif()
if(POSENC_ONNXRUNTIME)
  install(TARGETS posenc_onnxruntime LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
endif()
if(POSENC_TOOL)
  install(TARGETS posenc_tool)
endif()
# All that those rules install, without the tests.
add_custom_target(posenc_installed)
foreach(target ${exported} posenc_shared posenc_ggml_preload posenc_onnxruntime posenc_tool)
  if(TARGET ${target})
    add_dependencies(posenc_installed ${target})
  endif()
endforeach()
install(DIRECTORY include/posenc TYPE INCLUDE)
install(FILES LICENSE THIRD_PARTY.md CHANGELOG.md TYPE DOC)

install(EXPORT posenc NAMESPACE posenc:: FILE posenc-targets.cmake DESTINATION ${cmake_dir})
# A program written for 0.1 still builds, so a request for it is met.
write_basic_package_version_file(posenc-config-version.cmake COMPATIBILITY SameMajorVersion)
list(TRANSFORM exported REPLACE "^posenc_" "" OUTPUT_VARIABLE component_names)
list(JOIN component_names ", " component_names)
configure_file(cmake/posenc-config.cmake.in posenc-config.cmake @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/posenc-config.cmake ${PROJECT_BINARY_DIR}/posenc-config-version.cmake
  DESTINATION ${cmake_dir})

if(NOT MSVC)
  set(pkgconfig_dir ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig)
  cmake_path(RELATIVE_PATH CMAKE_INSTALL_FULL_INCLUDEDIR BASE_DIRECTORY ${pkgconfig_dir} OUTPUT_VARIABLE to_include)
  # What a static link needs, each before those that it calls.
  set(static_libraries ${CMAKE_CXX_IMPLICIT_LINK_LIBRARIES})
  list(FILTER static_libraries INCLUDE REGEX "^((std)?c\\+\\+|m)$")
  if(POSENC_CONFIG)
    list(PREPEND static_libraries posenc_config posenc)
  endif()
  if(POSENC_OPENMP_TARGET AND CMAKE_SYSTEM_NAME STREQUAL Linux)
    set(openmp_flag -fopenmp) # the runtime of the compiler that links
  elseif(POSENC_OPENMP_TARGET)
    list(APPEND static_libraries ${OpenMP_CXX_LIB_NAMES})
  endif()
  list(APPEND static_libraries ${CMAKE_DL_LIBS})
  list(TRANSFORM static_libraries PREPEND -l)
  list(JOIN static_libraries " " static_flags)
  configure_file(cmake/posenc.pc.in posenc.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/posenc.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endif()

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ)
  set(CPACK_SYSTEM_NAME ${CMAKE_SYSTEM_NAME}-${CMAKE_SYSTEM_PROCESSOR})
  set(CPACK_STRIP_FILES ON)
  include(CPack)
endif()
