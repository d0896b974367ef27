# Each dependency is an existing target, else an installed package, else a pinned download.
include(FetchContent)

# posenc_need(<target> <package> <version> <repository> <tag> [<FetchContent_Declare arguments>...])
macro(posenc_need target package version repository tag)
  if(NOT TARGET ${target})
    find_package(${package} ${version} CONFIG QUIET GLOBAL)
  endif()
  if(NOT TARGET ${target} AND NOT ${package}_FOUND)
    message(STATUS "posenc: ${package} ${version} is not installed; taking it from source")
    set(CMAKE_POLICY_DEFAULT_CMP0077 NEW) # its options yield to the variables set here
    set(CMAKE_POLICY_DEFAULT_CMP0126 NEW) # and so do its cache entries
    set(CMAKE_POSITION_INDEPENDENT_CODE ON)
    FetchContent_Declare(${package} GIT_REPOSITORY https://github.com/${repository} GIT_TAG ${tag} ${ARGN})
    FetchContent_MakeAvailable(${package})
  endif()
endmacro()

# Sets POSENC_HWY to Highway's target, which is `hwy` in a source tree and `hwy::hwy` once installed.
function(posenc_need_highway)
  set(BUILD_SHARED_LIBS OFF)
  foreach(part CONTRIB EXAMPLES TESTS INSTALL)
    set(HWY_ENABLE_${part} OFF)
  endforeach()
  if(NOT TARGET hwy)
    posenc_need(hwy::hwy hwy 1.2 google/highway 2607d3b5b0113992fe84d3848859eae13b3b52c1) # 1.4.0
  endif()
  if(TARGET hwy)
    set(POSENC_HWY hwy PARENT_SCOPE)
  else()
    set(POSENC_HWY hwy::hwy PARENT_SCOPE)
  endif()
endfunction()

# Sets POSENC_RAPIDJSON_INCLUDE. RapidJSON is only headers, so its own build is skipped.
function(posenc_need_rapidjson)
  posenc_need(RapidJSON RapidJSON "" Tencent/rapidjson 24b5e7a8b27f42fa16b96fc70aade9106cf7102f SOURCE_SUBDIR include)
  if(rapidjson_SOURCE_DIR)
    set(POSENC_RAPIDJSON_INCLUDE ${rapidjson_SOURCE_DIR}/include PARENT_SCOPE)
  elseif(TARGET RapidJSON)
    set(POSENC_RAPIDJSON_INCLUDE $<TARGET_PROPERTY:RapidJSON,INTERFACE_INCLUDE_DIRECTORIES> PARENT_SCOPE)
  else()
    set(POSENC_RAPIDJSON_INCLUDE ${RapidJSON_INCLUDE_DIRS} ${RAPIDJSON_INCLUDE_DIRS} PARENT_SCOPE)
  endif()
endfunction()

function(posenc_need_catch2)
  posenc_need(Catch2::Catch2WithMain Catch2 3 catchorg/Catch2 v3.7.1)
endfunction()

function(posenc_need_cli11)
  posenc_need(CLI11::CLI11 CLI11 2 CLIUtils/CLI11 v2.5.0)
endfunction()

function(posenc_need_benchmark)
  set(BENCHMARK_ENABLE_TESTING OFF)
  set(BENCHMARK_ENABLE_INSTALL OFF)
  posenc_need(benchmark::benchmark benchmark 1.8 google/benchmark v1.9.1)
endfunction()

# The engines are never downloaded. The adapters take only their headers, through these two targets.
function(posenc_need_ggml)
  add_library(posenc_ggml_headers INTERFACE IMPORTED GLOBAL)
  if(TARGET ggml-base)
    target_include_directories(posenc_ggml_headers INTERFACE $<TARGET_PROPERTY:ggml-base,INTERFACE_INCLUDE_DIRECTORIES>)
  else()
    find_path(POSENC_GGML_INCLUDE ggml.h REQUIRED)
    target_include_directories(posenc_ggml_headers INTERFACE ${POSENC_GGML_INCLUDE})
  endif()
endfunction()

function(posenc_need_onnxruntime)
  find_path(POSENC_ONNXRUNTIME_INCLUDE onnxruntime_cxx_api.h REQUIRED PATH_SUFFIXES onnxruntime onnxruntime/core/session)
  add_library(posenc_onnxruntime_headers INTERFACE IMPORTED GLOBAL)
  target_include_directories(posenc_onnxruntime_headers INTERFACE ${POSENC_ONNXRUNTIME_INCLUDE})
endfunction()

posenc_need_highway()
if(POSENC_CONFIG OR POSENC_TOOL OR POSENC_BENCH)
  posenc_need_rapidjson()
endif()
if(POSENC_OPENMP)
  find_package(OpenMP REQUIRED COMPONENTS CXX)
endif()
