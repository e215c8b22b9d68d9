#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
#
# Usage: kernel.sh unpack                    make build/rig/vmlinuz, and print its release
#        kernel.sh initramfs INIT MODULE...  print an archive of busybox, /init and /modules
#
# Debian's kernel, for QEMU guests. The modules' names sort in the order that they must be loaded.
set -euo pipefail
cd "$(dirname "$0")/../.."
# shellcheck source=scripts/packages.sh
source scripts/packages.sh
rig=$PWD/build/rig

# The package is unpacked, not installed, so the machine's own boot stays as it is.
unpack() {
	local kernel
	kernel=$(dpkg-query -W -f '${Depends}' linux-headers-amd64 | sed 's/^linux-headers-\([^ ]*\).*/\1/')
	echo "$kernel"
	[[ $(readlink "$rig/vmlinuz") != "$kernel"/* ]] || return 0
	rm -rf "$rig"
	mkdir -p "$rig/$kernel"
	unpack_package "linux-image-$kernel" "$rig/$kernel" >&2 ||
		{ echo "kernel.sh: cannot download linux-image-$kernel: upgrade linux-headers-amd64" >&2 && exit 1; }
	[[ -d $rig/$kernel/lib ]] || ln -s usr/lib "$rig/$kernel/lib"
	/sbin/depmod -b "$rig/$kernel" "$kernel"
	ln -s "$kernel/boot/vmlinuz-$kernel" "$rig/vmlinuz"
}

initramfs() {
	local kernel number=10 module
	kernel=$(readlink "$rig/vmlinuz" | cut -d / -f 1)
	tree=$(mktemp -d)
	trap 'rm -rf "$tree"' EXIT
	chmod 755 "$tree"
	mkdir "$tree"/{bin,modules}
	cp /bin/busybox "$tree/bin"
	install "$1" "$tree/init"
	/sbin/modprobe -d "$rig/$kernel" -S "$kernel" --show-depends -a "${@:2}" |
		awk '$1 == "insmod" && !seen[$2]++ { print $2 }' | while read -r module; do
		cp "$module" "$tree/modules/$((number++))-${module##*/}"
	done
	(cd "$tree" && find . | cpio --quiet -o -H newc)
}

case ${1:-} in
unpack) unpack ;;
initramfs) initramfs "${@:2}" ;;
*) echo "kernel.sh: use unpack, or initramfs INIT MODULE..." >&2 && exit 2 ;;
esac
