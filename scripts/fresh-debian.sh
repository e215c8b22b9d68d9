#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=scripts/packages.sh
source scripts/packages.sh

usage() {
	cat <<'EOF'
Usage: fresh-debian.sh [PART...]

Prove vecnet outside the checkout, in new debootstrap roots made from this machine's own
Debian mirror. Run it as root, on Debian 12. Each root is removed afterwards.

  packages   build and lint the packages; in Debian 12, booted with systemd and no network,
             follow docs/install.md and test the services
  upgrade    in the same way, run the last release's packages with a container under traffic,
             and upgrade them to this checkout's
  clone      in Debian 12, clone the last commit from a git URL, and run the demo
  debian13   in Debian 13, with DPDK 24.11, build the last commit and run its tests; then
             link its programs to this checkout's

The default is all four.
EOF
}

die() {
	echo "fresh-debian.sh: $2" >&2
	exit "$1"
}

# Runs a shell command in the root. User namespaces do not work under a plain chroot.
in_root() {
	# shellcheck disable=SC2016
	unshare --mount --pid --uts --fork --kill-child bash -ec '
		mount --bind "$0" "$0" && cd "$0"
		mount -t proc none proc
		mount --rbind /sys sys
		mount --rbind /dev dev
		mount -t tmpfs -o mode=755 none run
		pivot_root . mnt && umount --lazy /mnt && cd /root
		exec env -i PATH=/usr/sbin:/usr/bin HOME=/root LANG=C.UTF-8 CI=true \
			DEBIAN_FRONTEND=noninteractive bash -ec "$1"' "$root" "$1"
}

# bootstrap RELEASE PACKAGE,...
bootstrap() {
	bootstrap_debian "$1" "$root" "$2"
	printf '%s;\n' 'APT::Get::Assume-Yes true' 'quiet 2' 'Dpkg::Use-Pty 0' >"$root/etc/apt/apt.conf.d/batch"
	in_root "apt-get update"
}

bootstrap_with_clone() {
	bootstrap "$1" git
	git clone --quiet --bare --no-local . "$root/srv/vecnet.git"
	in_root "git clone --quiet file:///srv/vecnet.git"
}

boot() {
	rm -f "$root/usr/sbin/policy-rc.d"
	echo fresh >"$root/etc/hostname"
	in_root "systemctl mask lxc lxc-net lxcfs apparmor systemd-modules-load systemd-sysctl" 2>/dev/null
	cat >"$work/config" <<-EOF
		lxc.include = /usr/share/lxc/config/common.conf
		# Its own containers fail on a mixture of cgroup versions.
		lxc.mount.auto =
		lxc.mount.auto = proc:mixed sys:mixed
		lxc.init.cmd = /sbin/init systemd.unified_cgroup_hierarchy=1
		lxc.include = /usr/share/lxc/config/nesting.conf
		lxc.rootfs.path = dir:$root
		lxc.net.0.type = empty
		lxc.apparmor.profile = unconfined
		lxc.cgroup.relative = 1
		lxc.cgroup.devices.allow = c 10:200 rwm
		lxc.cgroup2.devices.allow = c 10:200 rwm
		lxc.autodev = 1
		lxc.hook.autodev = sh -c 'cd \$LXC_ROOTFS_MOUNT/dev && mkdir net && mknod -m 666 net/tun c 10 200'
	EOF
	lxc-start "${container[@]}" --rcfile "$work/config"
	# shellcheck disable=SC2016
	booted 'until [[ $(systemctl is-system-running --wait) =~ running|degraded ]]; do sleep 0.2; done' >/dev/null
}

booted() {
	timeout 300 lxc-attach "${container[@]}" --clear-env --set-var PATH=/usr/sbin:/usr/bin -- \
		bash -ec "$1" </dev/null 2>&1 | cat
}

# The commands of the manual's blocks, from the first number to the second.
steps() {
	awk -v first="$1" -v last="$2" '/^```/ { inside = /sh/; block += inside; next }
		inside && block >= first && block <= last' docs/install.md
}

part_packages() {
	scripts/build-packages.sh --lint
	bootstrap bookworm systemd-sysv,dbus
	cp -r --parents build/packages tests/fresh "$root/root"
	in_root "$(steps 1 1)" >"$work/log" 2>&1 || die 1 "installing failed: $(tail "$work/log")"
	boot
	booted "$(steps 2 3)" | tee "$root/root/steps.log"
	booted "$(steps 4 4)"
	booted "cd /root && tests/fresh/services.sh steps.log"
}

part_upgrade() {
	local old=build/released-source/build/packages
	scripts/build.sh
	scripts/build-released.sh
	[[ -d $old ]] || build/released-source/scripts/build-packages.sh
	scripts/build-packages.sh
	bootstrap bookworm systemd-sysv,dbus,jq
	cp -r "$old" "$root/root/old"
	cp -r --parents build/packages tests/fresh "$root/root"
	in_root "apt install ./old/*.deb iproute2 lxc" >"$work/log" 2>&1 ||
		die 1 "installing failed: $(tail "$work/log")"
	# What the new packages need is fetched now, since the booted root has no network.
	in_root "apt-get install --download-only ./build/packages/*.deb" >"$work/log" 2>&1 ||
		die 1 "downloading failed: $(tail "$work/log")"
	boot
	booted "cd /root && tests/fresh/upgrade.sh"
}

part_clone() {
	bootstrap_with_clone bookworm
	in_root "vecnet/scripts/demo.sh" 2>&1 | grep -v '^\['
}

part_debian13() {
	scripts/build.sh
	bootstrap_with_clone trixie
	in_root "vecnet/scripts/test.sh --quick && vecnet/scripts/test.sh -m 'slow or alone'" 2>&1 |
		grep --line-buffered -v '^\[[0-9]*/'

	# Each release takes a turn as the master, and sends every size through the other.
	local roles here=build/release/apps there=vecnet/build/release/apps
	in_root "$there/vecnet-l2fwd --version" | grep 'DPDK 24.11'
	"$here/vecnet-pktgen" --version | grep 'DPDK 22.11'
	for roles in true:false false:true; do
		in_root "$there/vecnet-l2fwd -i vecring:a/b,dir=/srv,master=${roles%:*} --push-back 10 \
			--duration 15 -T 0" &
		"$here/vecnet-pktgen" -i "vecring:a/b,dir=$root/srv,master=${roles#*:}" --size 64-1518 \
			--count 1000000 --measure --max-loss 0 -T 0
		wait $!
	done
}

clean_up() {
	lxc-stop "${container[@]}" --kill 2>/dev/null || true
	wait
	rm -rf --one-file-system "$work"
}

[[ ${1:-} != -h && ${1:-} != --help ]] || { usage && exit; }
(($#)) || set -- packages upgrade clone debian13
for part; do
	declare -F "part_$part" >/dev/null || die 2 "unknown part '$part'; see --help"
done
((EUID == 0)) || die 1 "run this as root"
install_packages debootstrap git lxc

work=$(mktemp -d -p "${TMPDIR:-/var/tmp}" vecnet-XXXXXX)
root=$work/root container=(--lxcpath "$work" --name "${work##*/}")
trap clean_up EXIT
for part; do
	echo "fresh-debian.sh: $part" >&2
	"part_$part"
	clean_up
	mkdir -m 700 "$work"
done
echo "fresh-debian.sh: passed: $*" >&2
