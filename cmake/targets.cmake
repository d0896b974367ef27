# Private options in GCC's and Clang's spelling. MSVC and clang-cl do without them.
function(posenc_gnu_options target)
  if(NOT MSVC)
    target_compile_options(${target} PRIVATE ${ARGN})
  endif()
endfunction()

# The settings that every target of this project has. None of them reaches a parent project.
function(posenc_target target)
  set_target_properties(${target} PROPERTIES
    CXX_STANDARD 20 CXX_STANDARD_REQUIRED ON CXX_EXTENSIONS OFF C_STANDARD 99 CXX_SCAN_FOR_MODULES OFF
    POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON
    COMPILE_WARNING_AS_ERROR ${POSENC_WERROR})
  posenc_gnu_options(${target} -Wall -Wextra -Wpedantic)
  if(MSVC)
    target_compile_options(${target} PRIVATE /W3 /utf-8 /bigobj /permissive- /EHsc
      $<$<CXX_COMPILER_ID:MSVC>:/Zc:preprocessor /Zc:__cplusplus>)
    target_compile_definitions(${target} PRIVATE _CRT_SECURE_NO_WARNINGS)
  endif()
endfunction()

# A static library that users link as posenc::<name>. A parent project builds it only if it links or installs it.
function(posenc_library name)
  set(target posenc_${name})
  if(name STREQUAL posenc)
    set(target posenc)
  endif()
  add_library(${target} STATIC ${ARGN})
  add_library(posenc::${name} ALIAS ${target})
  posenc_target(${target})
  set_target_properties(${target} PROPERTIES EXPORT_NAME ${name})
  if(NOT PROJECT_IS_TOP_LEVEL AND NOT POSENC_INSTALL)
    set_target_properties(${target} PROPERTIES EXCLUDE_FROM_ALL ON)
  endif()
  target_compile_features(${target} PUBLIC cxx_std_17)
  # The same bits everywhere: the compiler fuses nothing and reorders nothing, whatever a parent project asks for.
  posenc_gnu_options(${target} -fno-fast-math -ffp-contract=off -fno-math-errno)
  if(MSVC)
    target_compile_options(${target} PRIVATE /fp:precise $<$<CXX_COMPILER_ID:Clang>:/clang:-ffp-contract=off>)
  endif()
  posenc_gnu_options(${target} -fexceptions) # to turn std::bad_alloc into a Status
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

# Links a test, a benchmark or the tool to an engine's libraries.
function(posenc_link_engine target)
  foreach(name ${ARGN})
    find_library(POSENC_LIBRARY_${name} ${name} REQUIRED)
    if(CMAKE_SYSTEM_NAME STREQUAL Linux)
      # As flags, since CMake would warn that an engine's directory holds a second OpenMP. What the engine needs in turn
      # is left to the loader.
      cmake_path(GET POSENC_LIBRARY_${name} PARENT_PATH directory)
      target_link_options(${target} PRIVATE -L${directory} LINKER:-rpath,${directory} LINKER:--allow-shlib-undefined)
      target_link_libraries(${target} PRIVATE -l${name})
    else()
      target_link_libraries(${target} PRIVATE ${POSENC_LIBRARY_${name}})
    endif()
  endforeach()
endfunction()
