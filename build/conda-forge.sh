#!/bin/sh
# Usage: conda-forge.sh FOLDER PACKAGE...
# Installs conda-forge's packages in FOLDER, unless they are there already.
set -eu
case $1 in
/*) folder=$1 ;;
*) folder=$PWD/$1 ;;
esac
shift
[ "$(cat "$folder/.installed" 2>/dev/null)" = "$*" ] && exit 0

for installer in micromamba mamba "${CONDA_EXE:-conda}"; do
	if command -v "$installer" >/dev/null; then
		echo "Fetching $* from conda-forge into $folder" >&2
		rm -rf "$folder"
		"$installer" create --quiet --yes --prefix "$folder" --override-channels --channel conda-forge "$@" >&2
		echo "$*" >"$folder/.installed"
		exit 0
	fi
done
echo "Fetching $* needs micromamba or conda, and neither is on the PATH." >&2
exit 1
