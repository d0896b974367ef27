# The settings that every target of this project has. None of them reaches a parent project.
function(posenc_target target)
  set_target_properties(${target} PROPERTIES
    CXX_STANDARD 20 CXX_STANDARD_REQUIRED ON CXX_EXTENSIONS OFF C_STANDARD 99
    POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON
    COMPILE_WARNING_AS_ERROR ${POSENC_WERROR})
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wpedantic)
endfunction()

# A static library that users link as posenc::<name>.
function(posenc_library name)
  set(target posenc_${name})
  if(name STREQUAL posenc)
    set(target posenc)
  endif()
  add_library(${target} STATIC ${ARGN})
  add_library(posenc::${name} ALIAS ${target})
  posenc_target(${target})
  set_target_properties(${target} PROPERTIES EXPORT_NAME ${name})
  target_compile_features(${target} PUBLIC cxx_std_17)
  # The same bits everywhere: the compiler fuses nothing and reorders nothing, whatever a parent project asks for.
  target_compile_options(${target} PRIVATE -fno-fast-math -ffp-contract=off -fno-math-errno)
  target_compile_options(${target} PRIVATE -fexceptions) # to turn std::bad_alloc into a Status
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/lib PUBLIC
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  set_property(GLOBAL APPEND PROPERTY POSENC_EXPORTED ${target})
endfunction()

function(posenc_executable target)
  add_executable(${target} ${ARGN})
  posenc_target(${target})
endfunction()

# A library from a conda environment needs the newer libstdc++ that lies beside it.
function(posenc_link_beside target dependency)
  get_target_property(imported ${dependency} IMPORTED)
  if(imported)
    target_link_directories(${target} PUBLIC $<TARGET_FILE_DIR:${dependency}>)
  endif()
endfunction()

# Links a test or a benchmark to an engine's libraries. What those need in turn is left to the loader.
function(posenc_link_engine target)
  foreach(name ${ARGN})
    find_library(POSENC_LIBRARY_${name} ${name} REQUIRED)
    cmake_path(GET POSENC_LIBRARY_${name} PARENT_PATH directory)
    # As flags, since CMake would warn that an engine's directory holds a second OpenMP.
    target_link_options(${target} PRIVATE -L${directory} LINKER:-rpath,${directory})
    target_link_libraries(${target} PRIVATE -l${name})
  endforeach()
  target_link_options(${target} PRIVATE LINKER:--allow-shlib-undefined)
endfunction()
