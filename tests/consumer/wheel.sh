#!/usr/bin/env bash
# Usage: wheel.sh PYTHON WHEEL. Installs the wheel outside the checkout, and runs the manual's first example there.
# PYTHON has torch.
set -euo pipefail
python=$1
wheel=$(realpath "$2")
source_dir=$(realpath "$(dirname "$0")/../..")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
unset PYTHONPATH LD_LIBRARY_PATH
fail() { echo "$*" >&2 && exit 1; }

"$python" -m venv alone
alone/bin/pip install --quiet "$wheel"
[[ $(alone/bin/pip freeze | cut -d= -f1 | cut -d' ' -f1 | xargs) == 'numpy posenc' ]] || fail "it needs more than NumPy"
package=$(echo alone/lib/python*/site-packages/posenc)
[[ -f $package/_core.pyi && -f $package/py.typed ]] || fail "the type stubs are missing"
! ldd "$package"/_core.*.so | grep -F -e libhwy -e "$source_dir" -e 'not found' || fail "the module loads from outside"
awk '/^```python/ {on = 1; next} on && /^```/ {exit} on' "$source_dir/docs/python.md" >example.py
echo 'assert abs(table[1, 0] - np.sin(1)) < 1e-7 and np.allclose(last, 1)' >>example.py
alone/bin/python example.py

"$python" -m venv --system-site-packages beside_torch
beside_torch/bin/python -m pip install --quiet --no-deps "$wheel"
for modules in 'posenc, torch' 'torch, posenc'; do
  beside_torch/bin/python -c "import $modules, posenc.torch
assert posenc.torch.PositionalEncoding(64, 0)(torch.zeros(64, 512, 64))[-1, 0, 1] == 1"
done
echo "The wheel works alone, and beside torch."
