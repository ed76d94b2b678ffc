#!/bin/sh
# Usage: python-env.sh FOLDER
# Makes the environment of the Python tests in FOLDER: from conda-forge if there is an installer for it, else with pip.
set -eu
folder=$1
# The tests compare with SciPy's stacks of matrices, which came in 1.16, run scikit-learn on handles, and send handles to Dask.
set -- 'numpy>=2' 'scipy>=1.16' 'scikit-learn>=1.9' pytest ruff mypy tqdm nbclient nbformat ipykernel distributed 'setuptools>=77'

for installer in micromamba mamba "${CONDA_EXE:-conda}"; do
	if command -v "$installer" >/dev/null; then
		exec "$(dirname "$0")/conda-forge.sh" "$folder" python=3.12 pip matplotlib-base "$@"
	fi
done

[ "$(cat "$folder/.installed" 2>/dev/null)" = "pip $*" ] && exit 0
if ! python3 -c 'import sys; sys.exit(sys.version_info < (3, 11))'; then
	echo "The Python tests need python3 of 3.11 or later, or micromamba or conda." >&2
	exit 1
fi
echo "Fetching $* with pip into $folder" >&2
python3 -m venv --clear "$folder"
"$folder/bin/python" -m pip install --quiet matplotlib "$@"
echo "pip $*" >"$folder/.installed"
