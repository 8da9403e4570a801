#!/usr/bin/env bash
# All that needs a GPU. The benchmark runs with torch, NumPy and safetensors alone; the tests need
# a whole installation, and are left out where there is none. Arguments go to the benchmark.
set -euo pipefail
cd "$(dirname "$0")/.."
export PYTHONPATH=faces:gallery:daemon

python -m benchmarks.networks "$@"
if python -c "import av, faiss, pytest" 2>/dev/null; then
  TESTS_REQUIRE=cuda python -m pytest -m cuda
else
  echo "The CUDA tests were not run: Sidelong is not installed here." >&2
fi
