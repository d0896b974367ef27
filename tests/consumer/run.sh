#!/usr/bin/env bash
# Usage: run.sh PACKAGE RAPIDJSON_PREFIX HIGHWAY_SOURCE CONDA_PYTHON. Builds the consumer outside the checkout, in each
# way that users do. It is then installed, and runs with its build tree gone and no library path.
set -euo pipefail
package=$(realpath "$1")
rapidjson_prefix=$2
highway=$3
python=$4
source_dir=$(realpath "$(dirname "$0")/../..")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp -r "$source_dir/tests/consumer" "$work"
cd "$work"
unset LD_LIBRARY_PATH
export OMP_NUM_THREADS=2 OMP_WAIT_POLICY=active # a waiting thread then runs the runtime's code

say() { printf '== Consumer: %s\n' "$*"; }
fail() { echo "$*" >&2 && exit 1; }
quietly() { "$@" >log 2>&1 || fail "$(cat log)"; }

# build NAME [CMAKE ARGUMENTS]
build() {
  quietly cmake -S consumer -B "$1" -G Ninja -DCMAKE_BUILD_TYPE=Release -DPOSENC_WERROR=ON \
    "-DPOSENC_SOURCE=$source_dir" --no-warn-unused-cli "${@:2}"
  quietly cmake --build "$1" --parallel "$(nproc)"
}

# run_installed NAME: holds the hash that it prints to the first consumer's.
run_installed() {
  quietly cmake --install "$1" --prefix "$work/$1.installed"
  rm -rf "$1"
  local bin=$work/$1.installed/bin
  ! ldd "$bin"/* | grep -F -e libhwy -e "$source_dir" -e 'not found' || fail "$1 loads from outside the system"
  "$bin/from_c"
  "$bin/host" "$bin/libengine.so" >"$1.hash"
  cmp package.hash "$1.hash"
}

say "the package, unpacked elsewhere"
mkdir prefix && tar -xzf "$package" -C prefix --strip-components=1
prefix/bin/posenc verify --cases 10
binaries=(prefix/bin/posenc prefix/lib/*.so prefix/lib/posenc/*.so)
! grep -rlF "$source_dir" prefix/lib/cmake prefix/lib/pkgconfig || fail "the package names the checkout"
! readelf -d "${binaries[@]}" | grep -E 'libhwy|RPATH|RUNPATH' || fail "the package has a run path, or needs Highway"
! nm -DC --defined-only prefix/lib/libposenc.so | grep -v ' . posenc' || fail "libposenc.so exports other names"
(($(stat -Lc %s prefix/lib/libposenc.so) < 4000000)) || fail "libposenc.so is over 4 MB"
for library in GLIBC GLIBCXX; do
  newest=$(readelf -V "${binaries[@]}" | grep -o "${library}_[0-9.]*" | sort -V | tail -n 1)
  grep -qF "$newest" "$source_dir/docs/building.md" || fail "the package needs $newest, and the manual does not say so"
done
"$python" -c "import ctypes; ctypes.CDLL('$work/prefix/lib/libposenc.so'); import torch"

say "find_package"
build package -DWAY=package "-DCMAKE_PREFIX_PATH=$work/prefix" '-DCOMPONENTS=config;shared;OPTIONAL_COMPONENTS;other'
run_installed package
! cmake -S consumer -B nonsense -DWAY=package "-DCMAKE_PREFIX_PATH=$work/prefix" -DCOMPONENTS=nonsense >log 2>&1 ||
  fail "find_package found a component that is not there"
grep -q 'no component nonsense' log

say "pkg-config, from C, shared and static"
export PKG_CONFIG_PATH=$work/prefix/lib/pkgconfig
for libraries in "$(pkg-config --libs posenc)" "-static $(pkg-config --static --libs posenc)"; do
  read -ra flags <<<"$(pkg-config --cflags posenc) $libraries"
  quietly cc -std=c99 -pedantic -Wall -Wextra -Werror -DWITH_CONFIG consumer/from_c.c "${flags[@]}" -lm -o from_c
  ./from_c
done

say "a machine that has none of the libraries, and cannot download"
! GIT_ALLOW_PROTOCOL=none cmake -S "$source_dir" -B bare -DPOSENC_BENCH=ON \
  -DCMAKE_DISABLE_FIND_PACKAGE_{hwy,RapidJSON,CLI11,Catch2,benchmark}=ON >log 2>&1 || fail "it configured without them"
[[ $(grep -c 'CMake Error' log) == 1 && $(<log) =~ Highway.*RapidJSON.*CLI11.*Catch2.*benchmark.*conda ]] || fail "$(cat log)"

# These two leave out the optimizer, which takes most of a build's time and must change no bit.
say "FetchContent, with GCC, no OpenMP, and Highway 1.2 from source"
build fetch -DWAY=fetch "-DPOSENC_COMMIT=$(git -C "$source_dir" rev-parse HEAD)" -DPOSENC_OPENMP=OFF -DCMAKE_BUILD_TYPE= \
  -DCMAKE_DISABLE_FIND_PACKAGE_hwy=ON "-DFETCHCONTENT_SOURCE_DIR_HWY_HEADERS=$highway" -DPOSENC_CONFIG=ON \
  "-DCMAKE_PREFIX_PATH=$rapidjson_prefix"
! nm fetch/_deps/posenc-build/lib/libposenc.a | grep -E ' U (omp_|GOMP_|__kmpc)' || fail "an OpenMP symbol is left"
[[ ! -e fetch/_deps/posenc-build/lib/libposenc_config.a ]] || fail "a library that is not linked was built"
run_installed fetch

say "add_subdirectory, with Clang, in a host with its own Highway, no exceptions and no RTTI"
build subdirectory -DWAY=subdirectory "-DHIGHWAY_SOURCE=$highway" -DHWY_ENABLE_{TESTS,EXAMPLES,CONTRIB}=OFF \
  -DCMAKE_BUILD_TYPE= -DCMAKE_C_COMPILER=clang-19 -DCMAKE_CXX_COMPILER=clang++-19 -DPOSENC_{CONFIG,INSTALL,OPENMP}=ON \
  "-DCMAKE_PREFIX_PATH=$rapidjson_prefix"
run_installed subdirectory

say "Clang's archives, linked by GCC"
build mixed -DWAY=package "-DCMAKE_PREFIX_PATH=$work/subdirectory.installed"
run_installed mixed
echo "Every consumer gave the same bits."
