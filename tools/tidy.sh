#!/usr/bin/env bash
# Usage: tidy.sh BUILD_DIR. Runs clang-tidy on every C++ file that the build directory knows.
set -euo pipefail
cd "$(dirname "$0")/.."
git ls-files '*.cc' | while read -r file; do
  if grep -qF "$PWD/$file" "$1/compile_commands.json"; then echo "$file"; fi
done | xargs -P "$(nproc)" -n 1 clang-tidy-19 -p "$1" --quiet 2> >(grep -v 'warnings\? generated' >&2)
