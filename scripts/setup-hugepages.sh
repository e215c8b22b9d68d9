#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
set -euo pipefail

usage() {
	cat <<'EOF'
Usage: setup-hugepages.sh --pages N [--size 2M|1G] [--node LIST] [--mount DIR | --no-mount]
       setup-hugepages.sh --show
       setup-hugepages.sh --undo

Reserve hugepages until the next boot, and mount a file system for them.

  --pages N     pages to have on each chosen node; running it again changes nothing
  --size SIZE   2M (default) or 1G
  --node LIST   NUMA nodes, such as 0 or 0,1 (default: all that have memory)
  --mount DIR   where to mount (default: /dev/hugepages or /dev/hugepages-1G, and
                nowhere if pages of this size are mounted already)
  --no-mount    reserve only; vecnet's own programs need no mount
  --show        list the pages and mounts
  --undo        put back the counts, and remove the mounts, that this script changed
  --dry-run     print what would change, and change nothing
  --state FILE  the record for --undo (default: /run/vecnet/hugepages.undo)
  --help        this text

Exit status: 0 done, 1 the kernel refused (nothing is left changed), 2 bad usage.
EOF
}

sysfs=${VECNET_SYSFS:-/sys}
state=/run/vecnet/hugepages.undo
action=reserve pages='' size=2M nodes='' mount_point='' mounting=true dry_run=false
changes=() # this run's, as lines of the state file

die() {
	echo "setup-hugepages.sh: $2" >&2
	exit "$1"
}

parse_options() {
	while (($#)); do
		[[ $1 == --*=* ]] && set -- "${1%%=*}" "${1#*=}" "${@:2}"
		case $1 in
		--pages | --size | --node | --mount | --state)
			[[ -n ${2:-} ]] || die 2 "$1 needs a value; see --help"
			case $1 in
			--pages) pages=$2 ;;
			--size) size=$2 ;;
			--node) nodes=$2 ;;
			--mount) mount_point=$(realpath -m -- "$2") ;;
			--state) state=$2 ;;
			esac
			shift
			;;
		--no-mount) mounting=false ;;
		--show | --undo) action=${1#--} ;;
		--dry-run) dry_run=true ;;
		-h | --help) usage && exit ;;
		*) die 2 "unknown option '$1'; see --help" ;;
		esac
		shift
	done
}

show() {
	local pool node kib
	printf '%-6s %-6s %8s %8s\n' node size pages free
	for pool in "$sysfs"/devices/system/node/node*/hugepages/hugepages-*kB; do
		[[ -d $pool ]] || pool=$sysfs/kernel/mm/hugepages/hugepages-2048kB
		[[ -d $pool ]] || die 1 "this kernel has no hugepages"
		node=0
		[[ $pool =~ /node([0-9]+)/hugepages/ ]] && node=${BASH_REMATCH[1]}
		kib=${pool##*-}
		printf '%-6s %-6s %8s %8s\n' "$node" "$(numfmt --from-unit=1024 --to=iec \
			--format=%.0f "${kib%kB}")" "$(<"$pool/nr_hugepages")" "$(<"$pool/free_hugepages")"
	done
	findmnt -n -t hugetlbfs -o TARGET,FS-OPTIONS | sed 's/^/mounted: /' || true
}

# Prints the directory of each chosen node's pool.
find_pools() {
	local kib=$1 root=$sysfs/devices/system/node node pool
	[[ -d $sysfs/kernel/mm/hugepages/hugepages-${kib}kB ]] ||
		die 1 "this kernel or CPU has no $size pages; --show lists the sizes that it has"
	if [[ ! -d $root && ${nodes:-0} == 0 ]]; then
		echo "$sysfs/kernel/mm/hugepages/hugepages-${kib}kB"
	elif [[ -z $nodes ]]; then
		printf '%s\n' "$root"/node*/hugepages/"hugepages-${kib}kB"
	else
		for node in ${nodes//,/ }; do
			pool=$root/node$node/hugepages/hugepages-${kib}kB
			[[ -d $pool ]] || die 2 "--node '$node': no such NUMA node; --show lists them"
			echo "$pool"
		done
	fi
}

# Reverts the changes that standard input lists, newest first.
revert() {
	local kind value path status=0
	while read -r kind value path; do
		case $kind in
		pages)
			echo "put $path back to $value"
			$dry_run || echo "$value" >"$path" || status=1
			;;
		mount)
			mountpoint -q "$path" || continue
			echo "unmount $path"
			$dry_run || umount "$path" || status=1
			;;
		directory) $dry_run || rmdir "$path" 2>/dev/null || true ;;
		esac
	done < <(tac)
	return $status
}

give_up() {
	printf '%s\n' "${changes[@]}" | revert >&2 || true
	die 1 "$1"
}

set_pages() {
	local file=$1/nr_hugepages kib=$2 meminfo=$1/../../meminfo before granted memory
	before=$(<"$file")
	if ((before == pages)); then
		echo "$file is $pages already"
		return
	fi
	# The kernel would take all the memory that it could before falling short.
	if [[ -r $meminfo ]]; then
		memory=$(awk '/MemTotal/ { print $4 }' "$meminfo")
		((pages * kib < memory)) ||
			give_up "$pages pages of $size exceed the node's $((memory / 1024)) MiB; ask for fewer"
	fi
	echo "set $file from $before to $pages"
	$dry_run && return
	[[ -w $file ]] || give_up "cannot write $file; run as root, outside a container"
	changes+=("pages $before $file")
	echo "$pages" >"$file" || true
	granted=$(<"$file")
	((granted >= pages)) || give_up "the kernel granted $granted of $pages pages of $size.\
 Ask for fewer, free some memory, or boot with 'hugepagesz=$size hugepages=$pages'"
}

mount_pages() {
	local kib=$1 options=pagesize=$(($1 / 1024))M mounted
	mounted=$(findmnt -n -l -t hugetlbfs -O "$options" -o TARGET || true)
	if [[ -n $mounted ]] && grep -qF -- "$mount_point" <<<"$mounted" &&
		{ [[ -z $mount_point ]] || mountpoint -q "$mount_point"; }; then
		echo "$size pages are mounted already at ${mount_point:-${mounted%%$'\n'*}}"
		return
	fi
	if [[ -z $mount_point ]]; then
		mount_point=/dev/hugepages
		[[ $size == 2M ]] || mount_point+=-1G
	fi
	if mountpoint -q "$mount_point" || [[ -n $(ls -A "$mount_point" 2>/dev/null) ]]; then
		give_up "$mount_point is in use; name an empty directory with --mount"
	fi
	echo "mount $size pages at $mount_point"
	$dry_run && return
	if [[ ! -d $mount_point ]]; then
		mkdir -p "$mount_point" || give_up "cannot create $mount_point; run as root"
		changes+=("directory - $mount_point")
	fi
	mount -t hugetlbfs -o "$options" nodev "$mount_point" ||
		give_up "cannot mount at $mount_point; run as root, or use --no-mount"
	changes+=("mount - $mount_point")
}

reserve() {
	local kib pools pool
	[[ -n $pages ]] || die 2 "say how many pages with --pages N, or use --show or --undo"
	[[ $pages =~ ^[0-9]{1,9}$ ]] || die 2 "--pages '$pages': use a whole number, such as 512"
	pages=$((10#$pages))
	case ${size^^} in
	2M | 2MB) size=2M kib=2048 ;;
	1G | 1GB) size=1G kib=1048576 ;;
	*) die 2 "--size '$size': use 2M or 1G" ;;
	esac
	pools=$(find_pools "$kib")
	while read -r pool; do
		set_pages "$pool" "$kib"
	done <<<"$pools"
	if $mounting && ((pages > 0)); then
		mount_pages "$kib"
	fi
	((${#changes[@]})) || return 0
	{ mkdir -p "$(dirname "$state")" && printf '%s\n' "${changes[@]}" >>"$state"; } ||
		give_up "cannot record the changes in $state; name another file with --state"
}

undo() {
	if [[ ! -f $state ]]; then
		echo "nothing to undo"
		return
	fi
	revert <"$state" || die 1 "could not undo it all; as root, stop what uses the pages and retry"
	$dry_run || rm "$state"
}

parse_options "$@"
"$action"
