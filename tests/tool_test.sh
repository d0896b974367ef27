#!/usr/bin/env bash
# Usage: tool_test.sh POSENC SOURCE_DIR. Runs the posenc command as a user would.
set -euo pipefail
posenc=$1
source_dir=$2

# prints PATTERN COMMAND...: the command succeeds, and its output matches.
prints() {
  local output
  output=$("${@:2}" 2>&1) || { echo "failed: ${*:2}: $output" && exit 1; }
  [[ $output =~ $1 ]] || { echo "${*:2}: no match for '$1' in: $output" && exit 1; }
}
fails() { ! "$@"; }

prints 'verify.*table.*inspect' "$posenc" --help
prints 'baseline +in use' env POSENC_ISA=baseline "$posenc" info
prints "POSENC_ISA is 'sse9'" fails env POSENC_ISA=sse9 "$posenc" table
prints ' 0 failed' "$posenc" verify --cases 5
prints '"ok": true' "$posenc" verify --cases 1 --json

prints '^0,1,0,1.0.84147[0-9]*,0.54030[0-9]*,0.0099998[0-9]*,0.99994[0-9]*$' "$posenc" table --dim 4 --length 2
prints '^0.84147[0-9]*,[0-9.e-]*,0.54030[0-9]*,1$' "$posenc" table --preset whisper --dim 4 --length 1 --start 1
prints '^0,1,0,1.0.84147[0-9]*,0.54030[0-9]*,0,1$' "$posenc" table --preset mae --dim 4 --grid 1 2
prints 'needs --grid' fails "$posenc" table --preset mae
prints '^posenc: positions' fails "$posenc" table --start 2147483647 --length 2

prints 'layers 0-4, 6-10.*layers 5, 11, 17, 23:.*base +1000000' "$posenc" inspect <(echo '{"model_type": "gemma3_text"}')
prints '"pairing": "adjacent"' "$posenc" inspect <(echo '{}') --family gptj --json
prints 'has no rotary encoding' "$posenc" inspect <(echo '{"model_type": "bert"}')
prints 'line 1, column 2' fails "$posenc" inspect <(echo '{,}')
prints '64 MiB' fails "$posenc" inspect /dev/zero

# The manual's table of families is this output.
diff <("$posenc" families) <(grep '^|' "$source_dir/docs/families.md")
