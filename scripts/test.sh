#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=scripts/packages.sh
source scripts/packages.sh

usage() {
	cat <<'EOF'
Usage: test.sh [PYTEST OPTION...]

Install what is missing, build, and run the linters, the unit tests (optimised, and under
the sanitizers), the end-to-end tests and the PCI rig's first part.
With options, run only pytest, with those.

  VECNET_CAPTURES   a directory of real captures, in traffic/ and format/, to replay too
  VECNET_BUILD      release (default) or sanitize: the programs that pytest runs
  CI                if set, a test whose rig is missing fails in place of skipping
EOF
}
[[ ${1:-} != -h && ${1:-} != --help ]] || { usage && exit; }

install_packages bird2 bittwist dpdk-dev ethtool iproute2 iputils-ping keepalived libcmocka-dev \
	lldpd lxc net-tools procps python3-pytest tcpdump tshark
# Installing Prometheus would enable its server, and only its checker is wanted.
if [[ ! -x build/tools/usr/bin/promtool ]]; then
	mkdir -p build/tools
	unpack_package prometheus build/tools
fi
for kind in release sanitize thread; do
	scripts/build.sh "$kind" -Dtests=enabled -Dwerror=true
done

# Debian's Python is the one that sees Debian's pytest.
pytest=(/usr/bin/python3 -m pytest)
(($# == 0)) || exec "${pytest[@]}" "$@"

scripts/lint.sh
for kind in release sanitize; do
	meson test -C "build/$kind" --no-rebuild --print-errorlogs
done
# TSan cannot always place its shadow memory among randomised addresses.
setarch -R meson test -C build/thread --no-rebuild --print-errorlogs api fdb ring-{sse,avx2,avx512}
VECNET_BUILD=sanitize "${pytest[@]}" -m 'not release_only'
"${pytest[@]}"
scripts/pci-rig.sh pci
