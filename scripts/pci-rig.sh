#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=scripts/packages.sh
source scripts/packages.sh

usage() {
	cat <<'EOF'
Usage: pci-rig.sh [PART...]
       pci-rig.sh --run COMMAND

Test vecnet in a QEMU guest with an IOMMU, two NUMA nodes, isolated CPUs and emulated
Intel NICs on a hub that leads nowhere else. The guest runs Debian's kernel on this
machine's files, and nothing that it changes reaches them.
The CPU is emulated too, so it needs no KVM, and says nothing of speed.

  pci      the manual's bare-metal chapter, placement, and bench/bare_metal.py
  vhost    the bridge's tests with --kni-backend vhost
  kni      the same with DPDK's own rte_kni.ko
  no-avx   the manual's chapter on a CPU without AVX

The default is all four. With --run, a shell command is run in the guest in their place.
EOF
}

die() {
	echo "pci-rig.sh: $2" >&2
	exit "$1"
}

rig=$PWD/build/rig
pytest="/usr/bin/python3 -m pytest"
bridge_tests=$(echo tests/e2e/{kni/test_{kni,kni_state},l2fwd/test_{punt,switch_host}}.py)
declare -A commands=(
	[pci]="$pytest tests/rig/test_pci.py"
	[vhost]="modprobe vhost_net && VECNET_KNI_BACKEND=vhost $pytest $bridge_tests -m 'not tap_only'"
	[kni]="insmod build/kni/rte_kni.ko && scripts/setup-hugepages.sh --pages 200 &&
		VECNET_KNI_BACKEND=kni $pytest $bridge_tests tests/rig/test_module.py -m 'not tap_only'"
	[no-avx]="! grep -qw avx /proc/cpuinfo && $pytest tests/rig/test_pci.py -k manual"
)

# boot COMMAND CPU-MODEL. Returns the command's status, or that of QEMU if there is none.
boot() {
	local exchange status=1
	exchange=$(mktemp -d)
	printf 'cd %q\n%s\n' "$PWD" "$1" >"$exchange/command"
	echo "$rig/$kernel/lib/modules/$kernel" >"$exchange/modules"
	local machine=(
		-M "q35" -smp "4,sockets=2" -m 4G -device "intel-iommu,intremap=on"
		-object "memory-backend-ram,id=m0,size=2G" -numa "node,memdev=m0,cpus=0-1"
		-object "memory-backend-ram,id=m1,size=2G" -numa "node,memdev=m1,cpus=2-3"
		# An e1000e at 81:00.0 on node 1, and e1000s at 00:04.0 and 00:05.0.
		-device "pxb-pcie,id=far,bus_nr=128,numa_node=1,addr=3"
		-device "pcie-root-port,id=riser,bus=far,chassis=1"
		-netdev "hubport,id=a,hubid=0" -device "e1000e,netdev=a,bus=riser,romfile="
		-netdev "hubport,id=b,hubid=0" -device "e1000,netdev=b,bus=pcie.0,addr=4,romfile="
		-netdev "hubport,id=c,hubid=0" -device "e1000,netdev=c,bus=pcie.0,addr=5,romfile="
		-fsdev "local,id=root,path=/,security_model=none,readonly=on,multidevs=remap"
		-device "virtio-9p-pci,fsdev=root,mount_tag=root,bus=pcie.0,addr=6"
		-fsdev "local,id=exchange,path=${exchange//,/,,},security_model=none"
		-device "virtio-9p-pci,fsdev=exchange,mount_tag=exchange,bus=pcie.0,addr=7"
	)
	timeout --foreground 3000 qemu-system-x86_64 -accel tcg -cpu "$2" "${machine[@]}" -nodefaults -display none \
		-serial file:/dev/stdout -no-reboot -kernel "$rig/vmlinuz" \
		-initrd "$rig/initramfs" -append "console=ttyS0 loglevel=3 panic=-1 mitigations=off \
intel_iommu=on iommu=pt isolcpus=1,3 nohz_full=1,3 rcu_nocbs=1,3 irqaffinity=0,2" </dev/null 2>&1 |
		sed -u '/not connected to host network/d; /sysrq: Resetting/d; s/\r$//' || status=$?
	[[ ! -s $exchange/status ]] || status=$(<"$exchange/status")
	rm -rf "$exchange"
	return "$status"
}

[[ ${1:-} != -h && ${1:-} != --help ]] || { usage && exit; }
if [[ ${1:-} == --run && $# == 2 ]]; then
	commands[command]=$2
	set -- command
fi
(($#)) || set -- pci vhost kni no-avx
for part; do
	[[ -n ${commands[$part]:-} ]] || die 2 "unknown part '$part'; see --help"
done

install_packages busybox-static cpio dpdk dpdk-dev ethtool iperf3 iproute2 iputils-ping kmod \
	linux-headers-amd64 lxc net-tools pciutils procps python3-pytest qemu-system-x86 tcpdump tshark
kernel=$(tests/rig/kernel.sh unpack)
scripts/build.sh release -Dtests=enabled -Dwerror=true
[[ ! " $* " =~ \ (kni|command)\  ]] || scripts/build-kni.sh "$kernel"
tests/rig/kernel.sh initramfs tests/rig/init.sh virtio_pci 9pnet_virtio 9p overlay >"$rig/initramfs"

for part; do
	[[ $part == no-avx ]] && cpu=Nehalem || cpu=max
	echo "pci-rig.sh: $part" >&2
	# QEMU 7.2 now and then has a segmentation fault of its own as the guest sets devices up.
	for try in 1 2 3 4; do
		status=0
		boot "${commands[$part]}" "$cpu" || status=$?
		((status == 139)) || break
		echo "pci-rig.sh: QEMU crashed, on try $try" >&2
	done
	((status == 0)) || die 1 "$part failed"
done
