# Zig's Clang and C++ library, from the environment of ./dev test-windows and build-macos. POSENC_ZIG_TARGET is a triple.
list(APPEND CMAKE_TRY_COMPILE_PLATFORM_VARIABLES POSENC_ZIG_TARGET)
cmake_path(SET environments NORMALIZE ${CMAKE_CURRENT_LIST_DIR}/../build/env)
set(CMAKE_C_COMPILER ${environments}/zig/bin/zig cc -target ${POSENC_ZIG_TARGET})
set(CMAKE_CXX_COMPILER ${environments}/zig/bin/zig c++ -target ${POSENC_ZIG_TARGET})
foreach(language C CXX)
  set(CMAKE_${language}_FLAGS_INIT "-g0 -fno-sanitize=undefined") # Zig turns both on by itself
  set(CMAKE_${language}_COMPILER_LAUNCHER "") # and has a cache of its own
endforeach()
find_program(CMAKE_AR llvm-ar-19 REQUIRED)
find_program(CMAKE_RANLIB llvm-ranlib-19 REQUIRED)
find_program(CMAKE_INSTALL_NAME_TOOL llvm-install-name-tool-19 REQUIRED)
set(CMAKE_TRY_COMPILE_CONFIGURATION Release) # or Zig would build its libraries twice

if(POSENC_ZIG_TARGET MATCHES windows)
  set(CMAKE_SYSTEM_NAME Windows)
  set(CMAKE_SYSTEM_PROCESSOR AMD64)
  set(CMAKE_CROSSCOMPILING_EMULATOR wine)
  set(OpenMP_CXX_FLAGS "-Xclang -fopenmp -isystem ${environments}/windows/Library/include")
  set(OpenMP_CXX_LIB_NAMES omp)
  set(OpenMP_omp_LIBRARY ${environments}/windows/Library/lib/libomp.lib)
else()
  set(CMAKE_SYSTEM_NAME Darwin)
  set(CMAKE_SYSTEM_PROCESSOR arm64)
endif()
