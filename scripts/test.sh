#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=scripts/packages.sh
source scripts/packages.sh

usage() {
	cat <<'EOF'
Usage: test.sh [--quick | PYTEST OPTION...]

Install what is missing, build, and run the linters, the unit tests (optimised, and under
the sanitizers), the end-to-end tests, the PCI rig's shortest part, the packages' test and
the Kubernetes cluster's.
With --quick, run only the optimised unit tests and the end-to-end tests that are short.
With other options, run only pytest, with those.

  VECNET_CAPTURES   a directory of real captures, in traffic/ and format/, to replay too
  VECNET_BUILD      release (default), sanitize or thread: the programs that pytest runs
  CI                if set, a test whose rig is missing fails in place of skipping
EOF
}
[[ ${1:-} != -h && ${1:-} != --help ]] || { usage && exit; }

install_packages bird2 bittwist busybox-static bzip2 cpio crun dpdk-dev dpdk-doc ethtool git \
	iperf3 iproute2 iputils-ping keepalived kmod libcmocka-dev linux-headers-amd64 lldpd lxc lz4 make \
	man-db net-tools openvswitch-switch-dpdk podman procps python3-pytest python3-pytest-xdist \
	python3-scapy qemu-system-x86 tcpdump tshark util-linux-extra zstd
tests/rig/kernel.sh unpack >/dev/null
# Installing Prometheus would enable its server. From Debian 13, its checker is packaged alone.
if [[ ! -x build/tools/usr/bin/promtool ]]; then
	mkdir -p build/tools
	unpack_package prometheus build/tools
	[[ -x build/tools/usr/bin/promtool ]] || unpack_package promtool build/tools
fi
build() {
	scripts/build.sh "$1" -Dtests=enabled -Dwerror=true
}
build release

# Debian's Python is the one that sees Debian's pytest.
pytest=(/usr/bin/python3 -m pytest)

# end_to_end BUILD: two tests at a time, and then those that must run alone.
end_to_end() {
	local only=
	[[ $1 == release ]] || only=' and not release_only'
	VECNET_BUILD=$1 "${pytest[@]}" --numprocesses 2 -m "not alone$only"
	VECNET_BUILD=$1 "${pytest[@]}" -m "alone$only"
}

if [[ $* == --quick ]]; then
	meson test -C build/release --no-rebuild --print-errorlogs
	VECNET_BUILD=release exec "${pytest[@]}" --numprocesses 4 -m "not slow and not alone"
elif (($#)); then
	build "${VECNET_BUILD:-release}"
	exec "${pytest[@]}" "$@"
fi

with_hugepages() (
	pages=(scripts/setup-hugepages.sh --state build/hugepages-undo)
	if ((EUID == 0)) && grep -qx 0 /sys/kernel/mm/hugepages/hugepages-2048kB/nr_hugepages &&
		"${pages[@]}" --no-mount --pages 512; then
		trap '"${pages[@]}" --undo' EXIT
	else
		echo "Reserved no hugepages: that needs root, and a machine that has none yet"
	fi
	"$@"
)

stage() {
	echo "== $((SECONDS / 60)) min: $1"
}

# in_background NAME COMMAND...: for the CPU that the first stages often leave idle.
declare -A jobs
in_background() {
	set -m # for a process group of its own
	nice -n 19 "${@:2}" </dev/null &>"build/$1.log" &
	jobs[$1]=$!
	set +m
}
finish() {
	local status=0
	wait "${jobs[$1]}" || status=$?
	unset "jobs[$1]"
	cat "build/$1.log"
	return $status
}
stop_jobs() {
	local job
	for job in "${jobs[@]}"; do
		kill -- -"$job" 2>/dev/null || true
	done
}
trap stop_jobs EXIT

stage "builds, the PCI rig and the packages"
has_cluster=yes
if ! why=$(scripts/cluster.sh --check 2>&1); then
	skip "the cluster's tests" "$why"
	has_cluster=
fi
install_packages "${linters[@]}" ${has_cluster:+"${cluster_packages[@]}"}
in_background lint scripts/lint.sh
build sanitize
build thread
[[ -z $has_cluster ]] || in_background tools scripts/cluster.sh --tools
scripts/pci-rig.sh no-avx
if ((EUID == 0)); then
	scripts/fresh-debian.sh packages
else
	skip "the packages' test" "it needs root"
fi

stage "unit tests, and threads under TSan"
for kind in release sanitize; do
	meson test -C "build/$kind" --no-rebuild --print-errorlogs
done
# TSan cannot always place its shadow memory among randomised addresses.
setarch -R meson test -C build/thread --no-rebuild --print-errorlogs api fdb port sched \
	ring-{sse,avx2,avx512}
VECNET_BUILD=thread setarch -R "${pytest[@]}" -m threads

stage "Kubernetes"
if has_go; then
	in_agent go test -vet=off ./...
else
	skip "the agent's unit tests" "they need Go 1.26"
fi
if [[ -n $has_cluster ]]; then
	finish tools
	scripts/cluster.sh
fi

stage "the linters"
finish lint

stage "end to end, under ASan and UBSan"
# Most DPDK hosts have hugepages, so one of the two passes has some.
with_hugepages end_to_end sanitize
stage "end to end, optimised"
end_to_end release
stage passed
