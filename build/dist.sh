#!/bin/sh
# Packs the programs in bin, and the Python client, into dist.
set -eu
cd "$(dirname "$0")/.."
go=${GO:-go}
name=linalgd-$(bin/linalgd --version | cut -d ' ' -f 2)-$($go env GOOS)-$($go env GOARCH)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
rm -rf dist
mkdir -p dist "$work/$name/bin" "$work/python/src"

cp bin/linalgd bin/linalgd-cuda bin/linalg "$work/$name/bin"
strip "$work/$name"/bin/*
cp -R LICENSE README.md CHANGELOG.md CONTRIBUTING.md openapi.yaml docs examples "$work/$name"
cp -R docker/helm/linalgd/files "$work/$name/monitoring"
build/licenses.sh "$work/$name/licenses" bin/linalgd bin/linalgd-cuda bin/linalg
tar -C "$work" --owner 0 --group 0 -czf "dist/$name.tar.gz" "$name"

# The wheel is built from a copy, since setuptools would add whatever an earlier build left in the source's folder.
cp python/pyproject.toml LICENSE "$work/python"
cp -R python/src/linalgd "$work/python/src"
if command -v micromamba >/dev/null || command -v mamba >/dev/null || command -v "${CONDA_EXE:-conda}" >/dev/null; then
	build/conda-forge.sh .tools/wheel python=3.12 pip 'setuptools>=77'
	.tools/wheel/bin/python -m pip wheel --quiet --no-deps --no-build-isolation --no-index --wheel-dir dist "$work/python"
else
	python3 -m pip wheel --quiet --no-deps --wheel-dir dist "$work/python"
fi
ls dist/*
