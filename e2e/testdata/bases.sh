#!/bin/sh
# Usage: bases.sh TOOLS
# Makes the images debian, go and cuda, which stand in for the Dockerfile's bases and are laid out as those are.
set -eu
tools=$1
checkout=$(cd "$(dirname "$0")/../.." && pwd)
buildah() { "$checkout/e2e/testdata/buildah.sh" "$@"; }

if [ ! -e "$tools/rootfs/.installed" ]; then
	rm -rf "$tools/rootfs"
	[ -d /usr/share/debootstrap ] || export DEBOOTSTRAP_DIR="$tools/debian/usr/share/debootstrap"
	debootstrap --variant=minbase bookworm "$tools/rootfs"
	rm "$tools"/rootfs/var/cache/apt/archives/*.deb
	# Copy this machine's apt proxy settings, so that apt works inside the image.
	apt-config dump --format '%f "%v";%n' --no-empty Acquire::http Acquire::Check-Date Acquire::Check-Valid-Until >"$tools/rootfs/etc/apt/apt.conf.d/host"
	touch "$tools/rootfs/.installed"
fi
base=$(buildah from scratch)
buildah copy --quiet "$base" "$tools/rootfs" /
buildah config --env PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin "$base"
buildah commit --quiet --rm "$base" debian

# The go image takes its modules from the folder that the test mounts at /modules.
base=$(buildah from debian)
buildah run "$base" sh -c 'apt-get update -qq && apt-get install -qq --yes --no-install-recommends ca-certificates gcc libc6-dev make'
buildah copy --quiet "$base" "$(go env GOROOT)" /usr/local/go
buildah config --env 'PATH=/usr/local/go/bin:$PATH' --env GOPATH=/go --env GOTOOLCHAIN=local --env GOPROXY=file:///modules "$base"
buildah commit --quiet --rm "$base" go

# The CUDA release nearest to the Dockerfile's for which conda-forge has all of these packages.
cuda=13.2
"$checkout/build/conda-forge.sh" "$tools/cuda-toolkit" cuda-version=$cuda libcublas libcusolver cuda-nvrtc cuda-cudart-dev cuda-driver-dev
base=$(buildah from debian)
target=$(basename "$tools"/cuda-toolkit/targets/*)
buildah copy --quiet "$base" "$tools/cuda-toolkit/targets/$target" "/usr/local/cuda-$cuda/targets/$target"
buildah run --workingdir /usr/local "$base" sh -c "ln -s cuda-$cuda cuda && ln -s targets/$target/lib cuda/lib64 && ln -s targets/$target/include cuda/include"
buildah commit --quiet --rm "$base" cuda
