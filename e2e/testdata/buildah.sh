#!/bin/sh
# Runs conda-forge's buildah, with all of its settings and images in the folder IMAGE_STORE. It needs root, but no container runtime.
set -eu
prefix=$(dirname "$(dirname "$(command -v buildah)")")
export HOME="$IMAGE_STORE" TMPDIR="$IMAGE_STORE" BUILDAH_ISOLATION=chroot BUILDAH_FORMAT=docker CONTAINERS_HELPER_BINARY_DIR="$prefix/lib/podman"
[ -e "$HOME/.config" ] || ln -s "$prefix/etc" "$HOME/.config"
# Lower the ulimits: buildah's defaults are higher than a CI machine may allow.
export CONTAINERS_CONF="$HOME/containers.conf"
[ -e "$CONTAINERS_CONF" ] || printf '[containers]\ndefault_ulimits = ["nproc=4096:4096", "nofile=4096:4096"]\n' >"$CONTAINERS_CONF"
exec buildah --storage-driver vfs --root "$HOME/images" --runroot "$HOME/run" "$@"
