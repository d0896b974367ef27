# Each dependency is an existing target, else an installed package, else a pinned download. All that can be had in none
# of those ways is listed in one message.
include(FetchContent)

# posenc_fetch(<package> <what to call it> <repository> <tag> [<FetchContent_Declare arguments>...])
function(posenc_fetch package title repository tag)
  string(TOUPPER ${package} upper)
  string(TOLOWER ${package} lower)
  set(url https://github.com/${repository})
  # A parent project may have a way of its own to download.
  if(PROJECT_IS_TOP_LEVEL AND NOT FETCHCONTENT_SOURCE_DIR_${upper} AND NOT EXISTS ${FETCHCONTENT_BASE_DIR}/${lower}-src/.git)
    execute_process(COMMAND git ls-remote ${url} HEAD RESULT_VARIABLE failed OUTPUT_QUIET ERROR_QUIET TIMEOUT 30)
    if(failed)
      set_property(GLOBAL APPEND_STRING PROPERTY POSENC_MISSING
        "   ${title}, from ${url}\n      -DFETCHCONTENT_SOURCE_DIR_${upper}=DIRECTORY\n")
      return()
    endif()
  endif()
  message(STATUS "posenc: taking ${package} from source")
  set(CMAKE_POLICY_DEFAULT_CMP0077 NEW) # its options yield to the variables set here
  set(CMAKE_POLICY_DEFAULT_CMP0126 NEW) # and so do its cache entries
  set(CMAKE_POSITION_INDEPENDENT_CODE ON)
  FetchContent_Declare(${package} GIT_REPOSITORY ${url} GIT_TAG ${tag} GIT_SUBMODULES "" ${ARGN})
  FetchContent_MakeAvailable(${package})
  set(${lower}_SOURCE_DIR ${${lower}_SOURCE_DIR} PARENT_SCOPE)
endfunction()

# posenc_need(<target> <package> <least version> <repository> <tag>)
function(posenc_need target package version repository tag)
  if(NOT TARGET ${target})
    find_package(${package} ${version} CONFIG QUIET GLOBAL)
  endif()
  if(NOT TARGET ${target})
    posenc_fetch(${package} "${package} ${version} or newer" ${repository} ${tag})
  endif()
endfunction()

# Sets POSENC_HIGHWAY_INCLUDE. Only the headers are used, so its own build is skipped.
function(posenc_need_highway)
  if(NOT TARGET hwy AND NOT TARGET hwy::hwy)
    find_package(hwy 1.2 CONFIG QUIET GLOBAL)
  endif()
  foreach(target hwy hwy::hwy) # in a source tree, and installed
    if(TARGET ${target})
      set(POSENC_HIGHWAY_INCLUDE $<TARGET_PROPERTY:${target},INTERFACE_INCLUDE_DIRECTORIES> PARENT_SCOPE)
      return()
    endif()
  endforeach()
  # Under a name of its own, so that a parent can still fetch and build Highway later.
  posenc_fetch(hwy_headers "Highway 1.2 or newer" google/highway 2607d3b5b0113992fe84d3848859eae13b3b52c1 # 1.4.0
    SOURCE_SUBDIR hwy)
  set(POSENC_HIGHWAY_INCLUDE ${hwy_headers_SOURCE_DIR} PARENT_SCOPE)
endfunction()

# Sets POSENC_RAPIDJSON_INCLUDE. RapidJSON is only headers, so its own build is skipped.
# Its release 1.1.0, which Debian ships, crashes on very long numbers. Later snapshots still call themselves 1.1.0, so
# they are told apart by a macro that is younger than the repair.
function(posenc_need_rapidjson)
  if(NOT TARGET RapidJSON)
    find_package(RapidJSON CONFIG QUIET)
  endif()
  set(directories ${RapidJSON_INCLUDE_DIRS} ${RAPIDJSON_INCLUDE_DIRS})
  if(TARGET RapidJSON)
    get_target_property(directories RapidJSON INTERFACE_INCLUDE_DIRECTORIES)
    string(REGEX REPLACE "\\$<BUILD_INTERFACE:([^>]*)>" "\\1" directories "${directories}")
  endif()
  foreach(directory ${directories})
    if(EXISTS ${directory}/rapidjson/rapidjson.h)
      file(STRINGS ${directory}/rapidjson/rapidjson.h is_safe REGEX "define RAPIDJSON_MALLOC")
      if(is_safe)
        set(POSENC_RAPIDJSON_INCLUDE ${directory} PARENT_SCOPE)
        return()
      endif()
      message(STATUS "posenc: passing over the RapidJSON in ${directory}, which crashes on very long numbers")
    endif()
  endforeach()
  posenc_fetch(RapidJSON "RapidJSON, newer than its release 1.1.0" Tencent/rapidjson
    24b5e7a8b27f42fa16b96fc70aade9106cf7102f SOURCE_SUBDIR include)
  set(POSENC_RAPIDJSON_INCLUDE ${rapidjson_SOURCE_DIR}/include PARENT_SCOPE)
endfunction()

function(posenc_need_catch2)
  set(CMAKE_UNITY_BUILD ON) # several times as fast to build
  set(CMAKE_UNITY_BUILD_BATCH_SIZE 60)
  posenc_need(Catch2::Catch2WithMain Catch2 3 catchorg/Catch2 v3.7.1)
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
if(POSENC_CONFIG)
  posenc_need_rapidjson()
endif()
if(POSENC_TOOL OR (POSENC_BENCH AND POSENC_CONFIG))
  posenc_need(CLI11::CLI11 CLI11 2.4 CLIUtils/CLI11 v2.5.0)
endif()
if(POSENC_TESTS)
  posenc_need_catch2()
endif()
if(POSENC_BENCH)
  posenc_need_benchmark()
endif()

get_property(missing GLOBAL PROPERTY POSENC_MISSING)
if(missing)
  message(FATAL_ERROR " posenc needs these libraries. They are not installed, and git cannot download them:\n \n${missing} \n"
    " Any one of these will do:\n"
    "   - Put micromamba, mamba or conda on the PATH, and use ./dev, which takes them from conda-forge.\n"
    "   - Install git, and let it reach github.com.\n"
    "   - Install them, and name their prefix in CMAKE_PREFIX_PATH.\n"
    "   - Copy their sources here, and give CMake the options above. ./dev reads those from POSENC_CMAKE_ARGS.")
endif()

# Sets POSENC_OPENMP_TARGET, unless the build has no OpenMP.
if(POSENC_OPENMP)
  find_package(OpenMP QUIET COMPONENTS CXX)
  if(TARGET OpenMP::OpenMP_CXX)
    set(POSENC_OPENMP_TARGET OpenMP::OpenMP_CXX)
  elseif(POSENC_OPENMP STREQUAL AUTO)
    message(STATUS "posenc: OpenMP is not found, so a call runs on one thread unless you split it with Threads::part")
  else()
    message(FATAL_ERROR "POSENC_OPENMP is ${POSENC_OPENMP}, and OpenMP is not found. Install it, or set AUTO or OFF.")
  endif()
endif()
