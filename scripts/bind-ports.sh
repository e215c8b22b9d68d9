#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
set -euo pipefail
shopt -s nullglob

usage() {
	cat <<'EOF'
Usage: bind-ports.sh [--force] ADDRESS-OR-INTERFACE...
       bind-ports.sh --show
       bind-ports.sh --undo [ADDRESS...]

Take Ethernet ports from the kernel and bind them to vfio-pci, until the next boot.
Name each by its PCI address, such as 0000:03:00.0 or 03:00.0, or by its interface.

  --force       take a port although the host uses it: it has an address, a route or
                a VLAN, or is in a bond or a bridge
  --show        list the Ethernet ports, with their drivers
  --undo        give these ports, or all that this script bound, back to their drivers;
                addresses and routes do not come back
  --dry-run     print what would change, and change nothing
  --state FILE  the record for --undo (default: /run/vecnet/ports.undo)
  --help        this text

Exit status: 0 done, 1 failed or refused (a failed bind is put back), 2 bad usage or input.
EOF
}

sysfs=${VECNET_SYSFS:-/sys} procfs=${VECNET_PROCFS:-/proc}
devices=$sysfs/bus/pci/devices
state=/run/vecnet/ports.undo
action=bind_ports force=false dry_run=false
names=() ports=()
touched=()            # by this run, newest first
declare -A earlier=() # the state file: a driver, or "none", by address
declare -A at_start=()

warn() {
	echo "bind-ports.sh: $1" >&2
}

die() {
	warn "$2"
	exit "$1"
}

parse_options() {
	while (($#)); do
		[[ $1 == --state=* ]] && set -- --state "${1#*=}" "${@:2}"
		case $1 in
		--state)
			[[ -n ${2:-} ]] || die 2 "$1 needs a value; see --help"
			state=$2
			shift
			;;
		--show | --undo)
			[[ $action == bind_ports ]] || die 2 "give one of --show and --undo, once"
			action=${1#--}
			;;
		--force) force=true ;;
		--dry-run) dry_run=true ;;
		-h | --help) usage && exit ;;
		-*) die 2 "unknown option '$1'; see --help" ;;
		*) names+=("$1") ;;
		esac
		shift
	done
}

need() {
	command -v "$1" >/dev/null || die 1 "$1 is missing; install the package $2"
}

# Prints the last part of a link's target, or "none".
target() {
	local path
	path=$(readlink -- "$1") || path=none
	echo "${path##*/}"
}

driver_of() {
	target "$devices/$1/driver"
}

interfaces_of() {
	local path
	for path in "$devices/$1"/net/* "$devices/$1"/virtio*/net/*; do
		echo "${path##*/}"
	done
}

is_ethernet() {
	grep -qs '^0x0200' "$devices/$1/class"
}

full_address() {
	local address=${1,,}
	[[ $address =~ ^([0-9a-f]{4,8}:)?[0-9a-f]{2}:[0-9a-f]{2}\.[0-7]$ ]] || return 1
	[[ -n ${BASH_REMATCH[1]} ]] || address=0000:$address
	echo "$address"
}

find_port() {
	local address path
	if address=$(full_address "$1"); then
		[[ -d $devices/$address ]] ||
			die 2 "'$1': no such PCI device; --show lists the ports"
	else
		[[ -n $1 && -d $sysfs/class/net/$1 ]] ||
			die 2 "'$1' is no PCI address or interface; --show lists the ports"
		path=$(realpath -m -- "$sysfs/class/net/$1/device")
		[[ ${path##*/} != virtio* ]] || path=${path%/*}
		address=$(full_address "${path##*/}") ||
			die 2 "'$1' is not a PCI port; --show lists those that are"
	fi
	is_ethernet "$address" || die 2 "'$1' is not an Ethernet device; --show lists the ports"
	echo "$address"
}

add_port() {
	[[ " ${ports[*]} " == *" $1 "* ]] || ports+=("$1")
}

read_state() {
	local address driver word='^[[:alnum:]][[:alnum:]_-]*$'
	[[ -e $state ]] || return 0
	[[ -f $state && -r $state ]] || die 2 "cannot read $state; name a file with --state"
	while read -r address driver || [[ -n $address ]]; do
		[[ -n $address ]] || continue
		[[ $(full_address "$address") == "$address" && $driver =~ $word ]] ||
			die 2 "$state is not a record of ports; name another file with --state"
		earlier[$address]=$driver
	done <"$state"
}

write_state() {
	local address
	if ((${#earlier[@]} == 0)); then
		rm -f -- "$state"
		return
	fi
	mkdir -p -- "$(dirname -- "$state")" || return
	for address in "${!earlier[@]}"; do
		echo "$address ${earlier[$address]}"
	done | sort >"$state.new" && mv -- "$state.new" "$state"
}

# Prints how the host uses a port, if it does.
use_of() {
	local interface path found
	# Sysfs hides the interfaces of other namespaces, but not their directory.
	for path in "$devices/$1"/net "$devices/$1"/virtio*/net; do
		if [[ -d $path && -z $(interfaces_of "$1") ]]; then
			echo "its interface is in another network namespace"
			return
		fi
	done
	for interface in $(interfaces_of "$1"); do
		found=$(target "$sysfs/class/net/$interface/master")
		if [[ $found != none ]]; then
			echo "$interface is enslaved to $found"
			return
		fi
		for path in "$sysfs/class/net/$interface"/upper_*; do
			echo "$interface carries ${path##*/upper_}"
			return
		done
		found=$(ip -o address show dev "$interface" |
			awk '$3 ~ /^inet/ && $4 !~ /^fe80:/ && !seen++ { print $4 }') || return
		if [[ -n $found ]]; then
			echo "$interface has the address $found"
			return
		fi
		# "show dev" would miss the next hops of a multipath route. Any interface that is up
		# has routes for link-local and multicast IPv6.
		found=$(ip -o route show table all | awk -v name="$interface" '
			{ to = $1 ~ /^(local|anycast|multicast|broadcast)$/ ? $2 : $1 }
			to ~ /^(fe80:|ff00::\/8$)/ { next }
			index($0 " ", " dev " name " ") && !seen++ { print to }
		') || return
		if [[ -n $found ]]; then
			echo "$interface has a route to $found"
			return
		fi
	done
}

check_unused() {
	local use
	$force && return
	need ip iproute2
	use=$(use_of "$1") || die 1 "ip cannot tell whether $1 is in use; check, then add --force"
	[[ -z $use ]] ||
		die 1 "$1 is in use: $use. Choose another port, or add --force to cut it off"
}

check_iommu() {
	local groups=("$sysfs"/kernel/iommu_groups/*) fix
	[[ ! -L $devices/$1/iommu_group ]] || return 0
	if grep -qs Y "$sysfs/module/vfio/parameters/enable_unsafe_noiommu_mode"; then
		warn "$1 has no IOMMU, and vfio's unsafe mode is on: it can write to any memory"
		return
	fi
	if ((${#groups[@]})); then
		fix="the IOMMU does not cover it; check the firmware, or try another slot"
	elif [[ -e $sysfs/firmware/acpi/tables/DMAR ]]; then
		fix="the kernel has left VT-d off; boot with 'intel_iommu=on iommu=pt'"
	elif [[ -e $sysfs/firmware/acpi/tables/IVRS ]]; then
		fix="the kernel has left AMD-Vi off; boot without 'amd_iommu=off' or 'iommu=off'"
	else
		fix="the firmware offers no IOMMU. Turn on VT-d or AMD-Vi there, or give a"
		fix+=" virtual machine one, and on Intel boot with 'intel_iommu=on iommu=pt'"
	fi
	die 1 "$1 is in no IOMMU group, which vfio-pci needs: $fix"
}

# Binding succeeds in a shared group, and then no program can open the port.
check_group() {
	local path other driver
	for path in "$devices/$1"/iommu_group/devices/*; do
		other=${path##*/}
		driver=$(driver_of "$other")
		[[ " ${ports[*]} " != *" $other "* ]] || continue
		[[ ! $driver =~ ^(none|vfio-pci|pci-stub|pcieport)$ ]] || continue
		warn "$1 is unusable while $other, in its IOMMU group, is on $driver;\
 bind or unbind that too"
	done
}

# dpdk-devbind.py exits with 0 after most failures, so sysfs is the judge.
move() {
	local address=$1 driver=$2 options=(--bind "$2") override=$devices/$1/driver_override
	[[ $driver != none ]] || options=(--unbind)
	! $force || options+=(--force)
	# A failed bind leaves this set, which keeps every other driver away.
	if [[ $driver != vfio-pci ]] && grep -qsx vfio-pci "$override"; then
		echo >"$override" || true
	fi
	[[ $(driver_of "$address") != "$driver" ]] || return 0
	[[ $driver == none || -d $sysfs/bus/pci/drivers/$driver ]] || modprobe "$driver" || true
	dpdk-devbind.py "${options[@]}" "$address" >&2 || true
	[[ $(driver_of "$address") == "$driver" ]]
}

give_up() {
	local address driver
	trap '' INT TERM HUP
	for address in "${touched[@]}"; do
		driver=${at_start[$address]}
		if move "$address" "$driver"; then
			warn "put $address back to $driver"
			[[ ${earlier[$address]} != "$driver" ]] || unset "earlier[$address]"
		else
			warn "cannot put $address back to $driver; see dmesg, then use --undo"
		fi
	done
	write_state || true
	die 1 "$1"
}

bind_port() {
	local address=$1 driver=${at_start[$1]}
	echo "bind $address to vfio-pci, from $driver"
	$dry_run && return
	# Recorded first, so that --undo works however this run ends. A port with no driver may be
	# one that such a run left half way.
	[[ $driver == none && -n ${earlier[$address]:-} ]] || earlier[$address]=$driver
	touched=("$address" "${touched[@]}")
	write_state || give_up "cannot record the drivers in $state; run as root, or use --state"
	move "$address" vfio-pci ||
		give_up "could not bind $address to vfio-pci; run as root, and see dmesg"
}

bind_ports() {
	local name address wanted=()
	((${#names[@]})) || die 2 "name the ports to bind, or use --show or --undo"
	for name in "${names[@]}"; do
		address=$(find_port "$name")
		add_port "$address"
	done
	for address in "${ports[@]}"; do
		at_start[$address]=$(driver_of "$address")
		if [[ ${at_start[$address]} == vfio-pci ]]; then
			echo "$address is bound to vfio-pci already"
			continue
		fi
		check_unused "$address"
		check_iommu "$address"
		check_group "$address"
		wanted+=("$address")
	done
	((${#wanted[@]})) || return 0
	need dpdk-devbind.py dpdk
	if [[ ! -d $sysfs/bus/pci/drivers/vfio-pci ]]; then
		need modprobe kmod
		echo "load vfio-pci"
		$dry_run || modprobe vfio-pci ||
			die 1 "cannot load vfio-pci; run as root, on a kernel that has the module"
	fi
	trap 'give_up interrupted' INT TERM HUP
	for address in "${wanted[@]}"; do
		bind_port "$address"
	done
}

# Prints a process that has the port open. The kernel would make an unbind wait for it.
holder_of() {
	local group
	group=$(target "$devices/$1/iommu_group")
	find "$procfs"/[0-9]*/fd /dev/null -maxdepth 1 \( -lname "/dev/vfio/$group" \
		-o -lname "/dev/vfio/noiommu-$group" \) -printf '%h\n' -quit 2>/dev/null |
		awk -F/ '{ print $(NF - 1) }' || true
}

give_back() {
	local address=$1 driver=${earlier[$1]} now holder
	now=$(driver_of "$address")
	if [[ ! -d $devices/$address ]]; then
		echo "$address is gone"
	elif [[ $now != vfio-pci && $now != none ]]; then
		echo "$address is bound to $now already"
	else
		holder=$(holder_of "$address")
		if [[ -n $holder ]]; then
			warn "process $holder holds the IOMMU group of $address; stop it and retry"
			return 1
		fi
		echo "give $address back to $driver"
		if ! $dry_run && ! move "$address" "$driver"; then
			warn "could not give $address back to $driver; run as root, and see dmesg"
			return 1
		fi
	fi
	unset "earlier[$address]"
	$dry_run || write_state || die 1 "cannot update $state; run as root"
}

undo() {
	local name address status=0
	for name in "${names[@]}"; do
		address=$(full_address "$name") ||
			die 2 "'$name': --undo takes PCI addresses; --show lists them"
		[[ -n ${earlier[$address]:-} ]] ||
			die 2 "$state has no earlier driver for $address; see --show"
		add_port "$address"
	done
	if ((${#earlier[@]} == 0)); then
		echo "nothing to undo"
		return
	fi
	((${#ports[@]})) || mapfile -t ports < <(printf '%s\n' "${!earlier[@]}" | sort)
	need dpdk-devbind.py dpdk
	for address in "${ports[@]}"; do
		give_back "$address" || status=1
	done
	return $status
}

show() {
	local path address interfaces use format='%-13s %-12s %-11s %-11s %-6s %s\n'
	((${#names[@]} == 0)) || die 2 "--show takes no ports; it lists them all"
	# shellcheck disable=SC2059
	printf "$format" address interface driver earlier group use
	for path in "$devices"/*; do
		address=${path##*/}
		is_ethernet "$address" || continue
		interfaces=$(interfaces_of "$address" | paste -sd,)
		use=$(use_of "$address") || use=unknown
		# shellcheck disable=SC2059
		printf "$format" "$address" "${interfaces:--}" "$(driver_of "$address")" \
			"${earlier[$address]:--}" "$(target "$path/iommu_group")" "${use:--}"
	done
}

parse_options "$@"
read_state
"$action"
