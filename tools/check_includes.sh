#!/usr/bin/env bash
# Includes point one way. Each line below names a layer, then all that it may include besides public headers.
set -euo pipefail
cd "$(dirname "$0")/.."
layers='adapters|config|gguf|ops|kernels|frequency|reference|core|hwy|rapidjson|omp'
status=0
while read -r directory allowed; do
  if grep -rnE "^#include [\"<]($layers)[/.]" "$directory" | grep -v '<gguf\.h>' | grep -vE "#include [\"<]($allowed)[/.]"; then
    echo "$directory may include only: $allowed" >&2
    status=1
  fi
done <<'END'
include       posenc
lib/core      core|hwy|omp
lib/frequency core|frequency
lib/kernels   core|kernels|hwy
lib/ops       core|frequency|kernels|ops
lib/reference core/double_double|reference
lib/config    config|frequency/schedules|rapidjson
lib/gguf      config|gguf
lib/adapters  adapters|core/compiler|core/overlap|core/refuse|ops/attention/team|ops/common/bias
END
exit $status
