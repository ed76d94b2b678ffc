#!/bin/sh
# Usage: openblas.sh FOLDER
# Puts OpenBLAS in FOLDER/lib: from conda-forge if there is an installer for it, else its makers' wheel with pip.
set -eu
folder=$1
name=libopenblas.so.0
build='=*=*pthreads*'
if [ "$(uname)" = Darwin ]; then
	name=libopenblas.0.dylib
	build= # There is only the OpenMP one.
fi
[ -e "$folder/.installed" ] && [ -e "$folder/lib/$name" ] && exit 0

for installer in micromamba mamba "${CONDA_EXE:-conda}"; do
	if command -v "$installer" >/dev/null; then
		exec "$(dirname "$0")/conda-forge.sh" "$folder" "libopenblas$build"
	fi
done

echo "Fetching scipy-openblas32 with pip into $folder" >&2
python3 -m venv --clear "$folder/pip"
"$folder/pip/bin/python" -m pip install --quiet --only-binary :all: --upgrade --target "$folder/wheel" scipy-openblas32
# The library looks for its own dependencies beside the name that it was opened by.
rm -rf "${folder:?}/lib" "$folder/pip"
ln -s wheel/scipy_openblas32/lib "$folder/lib"
(cd "$folder/lib" && ln -s libscipy_openblas.* "$name")
echo "pip scipy-openblas32" >"$folder/.installed"
