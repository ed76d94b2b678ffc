#!/bin/sh
# Unpacks promtool into .tools from the distribution's package, which needs apt but not root.
set -eu
tools=$(cd "$(dirname "$0")/.." && pwd)/.tools/promtool
command -v apt-get >/dev/null || exit 1
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
mkdir -p lists/partial cache "$tools"
apt() { apt-get -qq -o "Dir::State::Lists=$work/lists" -o "Dir::Cache=$work/cache" -o "APT::Sandbox::User=$(id -un)" "$@"; }

echo "Fetching promtool into $tools" >&2
apt update || true # One source that is out of reach need not stop the others.
# Older releases have it inside the server's package.
apt download promtool 2>/dev/null || apt download prometheus
dpkg -x ./*.deb unpacked
mv unpacked/usr/bin/promtool "$tools/"
