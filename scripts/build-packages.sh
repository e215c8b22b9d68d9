#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=scripts/packages.sh
source scripts/packages.sh

usage() {
	cat <<'EOF'
Usage: build-packages.sh [--lint]

Install what is missing, and build the Debian packages into build/packages.
Those with headers and debugging symbols go in its directory "extra".
With --lint, fail on any error or warning from lintian.
EOF
}
case $* in
"" | --lint) ;;
-h | --help) usage && exit ;;
*) echo "build-packages.sh: unknown argument '$*'; see --help" >&2 && exit 2 ;;
esac
[[ -z ${DPDK_SOURCE:-} ]] || DPDK_SOURCE=$(cd "$OLDPWD" && realpath -m "$DPDK_SOURCE")

install_packages "${build_dependencies[@]}" build-essential debhelper fakeroot ${1:+lintian}

# In a copy, since a package's build writes all over its tree and beside it.
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir "$work/vecnet"
tar -c --exclude=./build --exclude=./.git --exclude=__pycache__ . | tar -x -C "$work/vecnet"
(cd "$work/vecnet" && PATH=/usr/sbin:/usr/bin dpkg-buildpackage --no-sign) >"$work/log" 2>&1 ||
	{ tail -n 40 "$work/log" >&2 && exit 1; }
(($# == 0)) || lintian --allow-root --fail-on error,warning "$work"/*.changes

rm -rf build/packages
mkdir -p build/packages/extra
mv "$work"/*-{dbgsym,dev}_*.deb build/packages/extra
mv "$work"/*.deb build/packages
ls build/packages/*.deb
