#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
set -euo pipefail

usage() {
	cat <<'EOF'
Usage: make-container.sh DIRECTORY DOMAIN [USER]

Make an unprivileged LXC container in the new DIRECTORY, out of this machine's own files:
vecnet's programs, testpmd if it is there, and their libraries. It will run as USER
(default: nobody) and see only the vecring DOMAIN, under $VECRING_DIR or /run/vecring.
Run it as root. Then, with a master listening in that domain:

    DIRECTORY/run vecnet-pktgen -i vecring:DOMAIN/LINK --count 1000
EOF
}

die() {
	echo "make-container.sh: $2" >&2
	exit "$1"
}

[[ ${1:-} != -h && ${1:-} != --help ]] || { usage && exit; }
(($# == 2 || $# == 3)) || die 2 "name a directory and a domain; see --help"
directory=$(realpath -m -- "$1") domain=$2 user=${3:-nobody}
links=$(realpath -m -- "${VECRING_DIR:-/run/vecring}")
[[ ! -e $directory ]] || die 2 "$directory exists; name a new directory"
[[ $domain =~ ^[[:alnum:]_-][[:alnum:]._-]*$ ]] || die 2 "bad domain '$domain': use letters and digits"
[[ $directory$links =~ ^[[:alnum:]/._+-]+$ ]] ||
	die 2 "LXC cannot take '$directory' or '$links': use letters, digits and / . _ + -"
uid=$(id -u -- "$user" 2>/dev/null) || die 2 "no user '$user'; name one that exists"
gid=$(id -g -- "$user")
((uid != 0)) || die 2 "'$user' is privileged; name another user"
((EUID == 0)) || die 1 "run this as root"

root=$(cd "$(dirname "$0")/.." && pwd)
if [[ -f $root/meson.build ]]; then
	# shellcheck source=scripts/packages.sh
	source "$root/scripts/packages.sh"
	"$root/scripts/build.sh"
	install_packages dpdk-dev lxc
	PATH=$root/build/release/apps:$root/build/release/examples:$PATH
else
	PATH=$root/../../bin:$PATH
fi
command -v lxc-start >/dev/null || die 1 "LXC is missing: apt install lxc"
mapfile -t programs < <(command -v vecnet-{pktgen,l2fwd,capture} vecring-echo dpdk-testpmd)

rootfs=$directory/rootfs
libraries=/usr/lib/x86_64-linux-gnu
pool_driver=$(find "$libraries/dpdk" -name 'librte_mempool_ring.so*' | sort | tail -n 1)
plugins=$(dirname "$pool_driver")

umask 022
mkdir -p "$rootfs"/{dev,proc,run,sys,tmp,usr/bin,lib64} "$rootfs$plugins"
cp "${programs[@]}" "$rootfs/usr/bin"
cp /lib64/ld-linux-x86-64.so.2 "$rootfs/lib64"
ldd "${programs[@]}" "$pool_driver" | sed -n 's/.* => \(.*\) (0x.*/\1/p' |
	awk -F/ '!seen[$NF]++' | xargs -d '\n' cp -t "$rootfs$libraries"
# The EAL loads all that is in its plug-in directory, so no program in there needs -d.
cp "$pool_driver" "$rootfs$plugins"
ln -s "$libraries/librte_net_vecring.so" "$rootfs$plugins"

sed -e "s|/var/lib/vecnet/guest|$directory|; s|u 0 65534|u 0 $uid|; s|g 0 65534|g 0 $gid|" \
	-e "s|/run/vecring/guest run/vecring/guest|$links/$domain run/vecring/$domain|" \
	"$root/config/lxc/guest.conf" >"$directory/config"
mkdir "$directory/state"
cat >"$directory/run" <<EOF
#!/bin/sh
# Run a command as the container's first process, in the foreground.
export HOME=$directory/state XDG_RUNTIME_DIR=$directory/state
exec setpriv --reuid=$uid --regid=$gid --clear-groups lxc-start --foreground \\
	--lxcpath $directory/state --name $domain --rcfile $directory/config -- "\$@"
EOF
chmod +x "$directory/run"
chown -R "$uid:$gid" "$rootfs" "$directory/state"
