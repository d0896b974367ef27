#!/usr/bin/env bash
# Usage: run.sh PACKAGE RAPIDJSON_PREFIX. Builds the consumer outside the checkout, in each way that users do.
set -euo pipefail
package=$(realpath "$1")
rapidjson_prefix=$2
source_dir=$(realpath "$(dirname "$0")/../..")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp -r "$source_dir/tests/consumer" "$work"
cd "$work"

say() { printf '== Consumer: %s\n' "$*"; }
fail() { echo "$*" >&2 && exit 1; }

# consume NAME [CMAKE ARGUMENTS]: builds and runs it, and keeps the hash that it prints.
consume() {
  cmake -S consumer -B "$1" -G Ninja -DCMAKE_BUILD_TYPE=Release -DPOSENC_WERROR=ON "-DPOSENC_SOURCE=$source_dir" \
    --no-warn-unused-cli "${@:2}" >"$1.log" 2>&1 || fail "$(cat "$1.log")"
  cmake --build "$1" --parallel "$(nproc)" >"$1.log" || fail "$(cat "$1.log")"
  "$1/from_c"
  "$1/host" >"$1.hash"
  cmp package.hash "$1.hash"
}

# Debian 13's source of Highway 1.2, from the mirror that this machine's apt uses.
download_highway() {
  local mirror options=(-qq -o "Dir::Etc::SourceParts=$work/apt/parts" -o "Dir::Etc::SourceList=$work/apt/none.list"
    -o "Dir::State::Lists=$work/apt/lists" -o "Dir::Cache=$work/apt" -o "APT::Sandbox::User=$(id -un)")
  # shellcheck disable=SC2016 # the format is apt's
  mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)
  mkdir -p apt/parts apt/lists/partial highway
  echo "deb-src [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror trixie main" >apt/parts/own.list
  apt-get "${options[@]}" update
  apt-get "${options[@]}" source --download-only highway
  tar -xf highway_*.orig.tar.* -C highway --strip-components=1
}

say "the package, unpacked elsewhere"
mkdir prefix && tar -xzf "$package" -C prefix --strip-components=1
prefix/bin/posenc verify --cases 10
! grep -rlF "$source_dir" prefix/lib/cmake prefix/lib/pkgconfig || fail "the package names the checkout"
! ldd prefix/bin/posenc prefix/lib/*.so | grep -F -e "$source_dir" -e 'not found' || fail "the package loads from outside"
! nm -DC --defined-only prefix/lib/libposenc.so | grep -v ' . posenc' || fail "libposenc.so exports other names"
(($(stat -Lc %s prefix/lib/libposenc.so) < 4000000)) || fail "libposenc.so is over 4 MB"

say "find_package"
consume package -DWAY=package "-DCMAKE_PREFIX_PATH=$work/prefix"

say "pkg-config, from C, shared and static"
export PKG_CONFIG_PATH=$work/prefix/lib/pkgconfig
for libraries in "$(pkg-config --libs posenc)" "$(pkg-config --static --libs posenc | sed 's/-lposenc/-l:libposenc.a/')"; do
  read -ra flags <<<"$(pkg-config --cflags posenc) $libraries"
  cc -std=c99 -pedantic -Wall -Wextra -Werror consumer/from_c.c "${flags[@]}" -lm -o from_c
  ./from_c
done

download_highway
say "FetchContent, with GCC, no OpenMP, and Highway 1.2 from source"
consume fetch -DWAY=fetch "-DPOSENC_COMMIT=$(git -C "$source_dir" rev-parse HEAD)" -DPOSENC_OPENMP=OFF \
  -DCMAKE_DISABLE_FIND_PACKAGE_hwy=ON "-DFETCHCONTENT_SOURCE_DIR_HWY=$work/highway"
! nm fetch/_deps/posenc-build/lib/libposenc.a | grep -E ' U (omp_|GOMP_|__kmpc)' || fail "an OpenMP symbol is left"

say "add_subdirectory, with Clang, in a host with its own Highway, no exceptions and no RTTI"
consume subdirectory -DWAY=subdirectory "-DHIGHWAY_SOURCE=$work/highway" -DHWY_ENABLE_{TESTS,EXAMPLES,CONTRIB}=OFF \
  -DCMAKE_C_COMPILER=clang-19 -DCMAKE_CXX_COMPILER=clang++-19 -DPOSENC_CONFIG=ON "-DCMAKE_PREFIX_PATH=$rapidjson_prefix"
echo "Every consumer gave the same bits."
