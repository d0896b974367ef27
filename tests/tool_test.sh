#!/usr/bin/env bash
# Usage: tool_test.sh SOURCE_DIR [EMULATOR...] POSENC. Runs the posenc command as a user would.
set -euo pipefail
source_dir=$1
command=("${@:2}")
export LC_ALL=C.UTF-8

posenc() { "${command[@]}" "$@" | tr -d '\r'; }

# prints PATTERN COMMAND...: the command succeeds, and its output matches.
prints() {
  local output
  output=$("${@:2}" 2>&1) || { echo "failed: ${*:2}: $output" && exit 1; }
  [[ $output =~ $1 ]] || { echo "${*:2}: no match for '$1' in: $output" && exit 1; }
}
fails() { ! "$@"; }

prints 'verify.*table.*inspect' posenc --help
prints 'baseline +in use' env POSENC_ISA=baseline "${command[@]}" info
prints "POSENC_ISA is 'sse9'" fails env POSENC_ISA=sse9 "${command[@]}" table
prints ' 0 failed' posenc verify --cases 5
prints '"ok": true' posenc verify --cases 1 --json

prints '^0,1,0,1.0.84147[0-9]*,0.54030[0-9]*,0.0099998[0-9]*,0.99994[0-9]*$' posenc table --dim 4 --length 2
prints '^0.84147[0-9]*,[0-9.e-]*,0.54030[0-9]*,1$' posenc table --preset whisper --dim 4 --length 1 --start 1
prints '^0,1,0,1.0.84147[0-9]*,0.54030[0-9]*,0,1$' posenc table --preset mae --dim 4 --grid 1 2
prints 'needs --grid' fails posenc table --preset mae
prints '^posenc: positions' fails posenc table --start 2147483647 --length 2

prints 'layers 0-4, 6-10.*layers 5, 11, 17, 23:.*base +1000000' posenc inspect - <<<'{"model_type": "gemma3_text"}'
prints '"pairing": "adjacent"' posenc inspect - --family cohere --json <<<'{"n_layer": 1, "head_dim": 8}'
prints 'input layer:.*table.*rows +512.*layers 0-11:.*none' posenc inspect - <<<'{"model_type": "bert"}'
prints "t5's encoder.*buckets +32.*bidirectional" posenc inspect - <<<'{"model_type": "t5"}'
prints 'left out: deepseek_v32: an indexer' posenc inspect - <<<'{"model_type": "deepseek_v32"}'
prints 'dynamic_ntk.*give --length' posenc inspect - <<<'{"model_type": "llama", "rope_scaling": {"type": "dynamic", "factor": 2}}'
prints 'line 1, column 2' fails posenc inspect - <<<'{,}'
prints '64 MiB' fails posenc inspect - </dev/zero
prints 'note: rope_theta.*transformers' posenc inspect - <<<'{"model_type": "olmo3", "rope_theta": 7}'
prints '"notes": \[.*"rope_theta' posenc inspect - --json <<<'{"model_type": "olmo3", "rope_theta": 7}'

model=$(mktemp -d)
trap 'rm -rf "$model"' EXIT
prints 'cannot read .*config.json' fails posenc inspect "$model"
echo '{"model_type": "llama"}' >"$model/config.json"
prints 'layers 0-31:' posenc inspect "$model"
cp "$model/config.json" "$model/模型 é.json"
prints 'layers 0-31:' posenc inspect "$model/模型 é.json"
prints 'cannot read .*模型.json' fails posenc inspect "$model/模型.json"
prints 'line 1, column 24' fails posenc inspect - <<<$'{"model_type": "llama"}\x1a' # not the end of a file
prints "unknown subcommand 'inspcet'.*inspect" fails posenc inspcet "$model"
prints 'cannot read a\?\[2J' fails posenc inspect $'a\e[2J'

# With ggml or without, a GGUF file is not taken for JSON. tests/parity/test_gguf_files.py has whole ones.
printf GGUF >"$model/weights"
prints 'weights is (cut short|a GGUF file.*-DPOSENC_GGML=ON)' fails posenc inspect "$model/weights"
prints 'Git LFS pointer' fails posenc inspect - <<<'version https://git-lfs.github.com/spec/v1'

# Numbers are plain decimals.
prints 'layer 10:' posenc inspect "$model" --layer 010
prints '^0.84147[0-9]*,0.54030[0-9]*,0.099833[0-9]*,' posenc table --dim 04 --base 1e2 --length 1 --start +1
for option in 'table --'{base,dim,length,start,grid} 'verify --'{cases,seed} 'inspect - --'{layer,length}; do
  read -ra words <<<"$option"
  for number in 10,5 1_0 0x10 '1 0' '' inf; do
    prints "${words[-1]}: '$number' is not" fails posenc "${words[@]}" "$number" </dev/null
  done
done
prints "'-1' is not" fails posenc verify --seed -1
prints 'out of range' fails posenc inspect "$model" --layer 99999999999999999999

# The manual's table of families is this output.
diff <(posenc families) <(grep '^|' "$source_dir/docs/families.md")

# The rest needs Linux's pipes and limits.
[[ ${command[*]} != *.exe && $OSTYPE == linux* ]] || exit 0
prints 'layers 0-31:' posenc inspect <(echo '{"model_type": "llama"}')
prints '64 MiB' fails posenc inspect /dev/zero

# within KILOBYTES COMMAND...: with that much address space.
within() { (ulimit -v "$1" && "${@:2}"); }
# large_config BEFORE FILLING AFTER: writes 60 MB.
large_config() {
  {
    printf '{"model_type": "llama", %s' "$1"
    head -c 60000000 < <(yes "$2" | tr -d '\n')
    printf '%s}' "$3"
  } >"$model/config.json"
}
large_config '"counts": [' '0,' '0]'
prints 'layers 0-31:' within 200000 posenc inspect "$model"
# The file fits in this much, and the two copies that the reader makes of its one string do not.
large_config '"rope_theta": "' 'aaaa' '"'
prints 'out of memory while reading the config' fails within 170000 posenc inspect "$model"
