#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
set -euo pipefail

usage() {
	cat <<'EOF'
Usage: kernel-cmdline.sh [--pages N] [--size 2M|1G] CPU-LIST

Print the kernel parameters that keep these CPUs, such as 2-5,8, for forwarding, turn on
the IOMMU and reserve hugepages. Add them to the boot loader's command line and reboot:
this script changes nothing.

  --pages N     hugepages in all, which the kernel spreads over the NUMA nodes
                (default: 1 GiB for each node; 0 for none)
  --size SIZE   2M (default) or 1G
  --help        this text

Exit status: 0 done, 1 the CPUs cannot be read, 2 bad usage or input.
EOF
}

sysfs=${VECNET_SYSFS:-/sys} procfs=${VECNET_PROCFS:-/proc}
cpu_root=$sysfs/devices/system/cpu
list='' pages='' size=2M
chosen=() others=() words=() # the first two are indexed by CPU

warn() {
	echo "kernel-cmdline.sh: $1" >&2
}

die() {
	warn "$2"
	exit "$1"
}

parse_options() {
	while (($#)); do
		[[ $1 == --*=* ]] && set -- "${1%%=*}" "${1#*=}" "${@:2}"
		case $1 in
		--pages | --size)
			[[ -n ${2:-} ]] || die 2 "$1 needs a value; see --help"
			if [[ $1 == --pages ]]; then pages=$2; else size=$2; fi
			shift
			;;
		-h | --help) usage && exit ;;
		-*) die 2 "unknown option '$1'; see --help" ;;
		*)
			[[ -z $list ]] || die 2 "'$1': give one list of CPUs, such as 2-5,8"
			list=$1
			;;
		esac
		shift
	done
	[[ -n $list ]] || die 2 "name the CPUs to isolate, such as 2-5,8; see --help"
}

# Prints each CPU of a list.
expand() {
	local range='[0-9]{1,5}(-[0-9]{1,5})?' part
	[[ $1 =~ ^$range(,$range)*$ ]] || return 1
	for part in ${1//,/ }; do
		((10#${part%-*} <= 10#${part#*-})) || return 1
		seq "$((10#${part%-*}))" "$((10#${part#*-}))"
	done
}

# Prints ascending CPUs as a list.
fold_cpus() {
	local first text=''
	while (($#)); do
		first=$1
		while ((${2:--1} == $1 + 1)); do shift; done
		text+=,$first
		((first == $1)) || text+=-$1
		shift
	done
	echo "${text#,}"
}

choose_cpus() {
	local online cpus cpu
	{ online=$(cat "$cpu_root/online") && cpus=$(expand "$online"); } 2>/dev/null ||
		die 1 "cannot read $cpu_root/online; run this on the host, with sysfs mounted"
	for cpu in $cpus; do
		others[cpu]=1
	done
	cpus=$(expand "$list") || die 2 "'$list': use numbers and rising ranges, such as 2-5,8"
	for cpu in $cpus; do
		[[ -n ${others[cpu]:-}${chosen[cpu]:-} ]] ||
			die 2 "CPU $cpu does not exist or is offline; choose from $online"
		chosen[cpu]=1
		unset 'others[cpu]'
	done
	((${#others[@]})) || die 2 "'$list' is every CPU; leave at least CPU 0 to the kernel"
	[[ -z ${chosen[0]:-} ]] || die 2 "CPU 0 boots the host and keeps its time; leave it out"
}

check_siblings() {
	local cpu sibling fix
	for cpu in "${!chosen[@]}"; do
		for sibling in $(expand "$(cat "$cpu_root/cpu$cpu/topology/thread_siblings_list" \
			2>/dev/null)"); do
			[[ -n ${others[sibling]:-} ]] || continue
			fix="add $sibling to the list, and leave it idle"
			((sibling > 0)) || fix="choose another core"
			warn "CPU $cpu shares a core with CPU $sibling, which slows it; $fix"
		done
	done
}

add_iommu() {
	case $(grep -sm1 '^vendor_id' "$procfs/cpuinfo") in
	*GenuineIntel) words+=(intel_iommu=on) ;;
	*AuthenticAMD | *HygonGenuine) ;; # on by default: there is no amd_iommu=on
	*) warn "the CPU is neither Intel's nor AMD's; add what turns its IOMMU on" ;;
	esac
	words+=(iommu=pt)
}

add_hugepages() {
	local nodes=("$sysfs"/devices/system/node/node[0-9]*) kib memory
	case ${size^^} in
	2M | 2MB) size=2M kib=2048 ;;
	1G | 1GB) size=1G kib=1048576 ;;
	*) die 2 "--size '$size': use 2M or 1G" ;;
	esac
	pages=${pages:-$((${#nodes[@]} * 1048576 / kib))}
	[[ $pages =~ ^[0-9]{1,9}$ ]] || die 2 "--pages '$pages': use a whole number, such as 512"
	pages=$((10#$pages))
	((pages > 0)) || return 0
	[[ $size == 2M ]] || grep -qsw pdpe1gb "$procfs/cpuinfo" ||
		die 2 "this CPU has no 1G pages; use --size 2M"
	# A host that is left no ordinary memory does not boot.
	memory=$(awk '/^MemTotal/ { print $2 }' "$procfs/meminfo" 2>/dev/null) || true
	[[ -z $memory ]] || ((pages * kib <= memory * 9 / 10)) ||
		die 2 "$pages pages leave too little of $((memory / 1024)) MiB; lower --pages"
	words+=("default_hugepagesz=$size" "hugepagesz=$size" "hugepages=$pages")
}

parse_options "$@"
choose_cpus
add_iommu
list=$(fold_cpus "${!chosen[@]}")
# irqaffinity does not reach the interrupts that the kernel spreads itself, such as NVMe's.
words+=("isolcpus=managed_irq,domain,$list" "nohz_full=$list" "rcu_nocbs=$list")
words+=("irqaffinity=$(fold_cpus "${!others[@]}")")
add_hugepages
check_siblings
echo "${words[*]}"
