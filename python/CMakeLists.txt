find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

# A module that shares posenc's classes.
function(posenc_python_module target)
  nanobind_add_module(${target} NB_SUPPRESS_WARNINGS NOMINSIZE ${ARGN})
  posenc_target(${target})
  posenc_gnu_options(${target} -Wno-pedantic) # for nanobind's macros
  # A RUNPATH would hide a conda Python's own libraries. The system's would be loaded first, and torch could not start.
  target_link_options(${target} PRIVATE $<$<PLATFORM_ID:Linux>:LINKER:--exclude-libs,ALL,--disable-new-dtags>)
endfunction()

posenc_python_module(posenc_python bindings/additive.cc bindings/call.cc bindings/config.cc bindings/encodings.cc
  bindings/module.cc bindings/rotation.cc bindings/vision.cc)
target_include_directories(posenc_python PRIVATE .)
target_link_libraries(posenc_python PRIVATE posenc::config ${POSENC_OPENMP_TARGET})
set_target_properties(posenc_python PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY posenc
  UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 4)

if(SKBUILD)
  install(TARGETS posenc_python LIBRARY DESTINATION posenc)
else()
  # This directory of the build then holds the whole package.
  file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/posenc)
  foreach(name __init__.py torch)
    file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/posenc/${name} ${CMAKE_CURRENT_BINARY_DIR}/posenc/${name} SYMBOLIC)
  endforeach()
endif()
