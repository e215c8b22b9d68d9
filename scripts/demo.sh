#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
set -euo pipefail

usage() {
	cat <<'EOF'
Usage: demo.sh [CAPTURE]

Install what is missing, build, and show two things. First a container behind the switch
pings the host's vEth0, and the switch captures that. Then a capture goes along this path:

    vecnet-pktgen -> vecring -> vecnet-l2fwd -> vecring -> vecnet-capture

and tshark compares what came out with what went in. Without CAPTURE, the demo makes one.
It needs no NIC and no hugepages, and sends nothing to any network.
EOF
}

root=$(cd "$(dirname "$0")/.." && pwd)
# shellcheck source=scripts/demo-lib.sh
source "$root/scripts/demo-lib.sh"

[[ ${1:-} != -h && ${1:-} != --help ]] || { usage && exit; }
(($# <= 1)) || die 2 "name one capture at most; see --help"
(($# == 0)) || [[ -f $1 && -r $1 ]] || die 2 "cannot read '$1': name a pcap or pcapng file"

# shellcheck source=scripts/packages.sh
source "$root/scripts/packages.sh"
"$root/scripts/build.sh"
install_packages iproute2 procps tshark

work=$(mktemp -d)
trap 'stop_all; rm -rf "$work"' EXIT
export PATH=$root/build/release/apps:$PATH:/usr/sbin
export VECRING_DIR=$work RUNTIME_DIRECTORY=$work

mkdir -p "$root/build/demo"
lock "$root/build/demo"
input=${1:-$root/build/demo/in.pcap} output=$root/build/demo/out.pcapng
[[ ! $input -ef $output ]] || die 2 "the demo overwrites '$input': give it a copy"
(($#)) || python3 "$root/scripts/make_capture.py" "$input"

# The hash of each frame that can make the trip: Ethernet, captured whole, within the MTU.
hashes() {
	tshark -n -r "$1" -o frame.generate_md5_hash:TRUE -T fields -e frame.md5_hash -Y \
		'frame.encap_type == 1 && frame.cap_len >= frame.len && frame.cap_len in {14..9022}' \
		2>/dev/null || true
}

# Another user than root gets the right to make interfaces from a user namespace.
own_network=(unshare --net --mount)
((EUID == 0)) || own_network+=(--map-root-user)
echo
echo "== A container pings its host through the switch"
if why=$("${own_network[@]}" ip tuntap add mode tap 2>&1); then
	"${own_network[@]}" "$root/scripts/demo-node.sh" "$work" "$root/build/demo/ping.pcapng"
else
	echo "Left out, since it needs a network namespace with a TAP interface: $why"
	echo "To see it, run the demo as root, outside any container."
fi

echo
echo "== A capture crosses two links"
start vecnet-l2fwd -i vecring:demo/in,master -i vecring:demo/out,master --mtu 9000
start vecnet-capture -i vecring:demo/out -w "$output"
replay=(-i vecring:demo/in --pcap "$input" --speed max --mtu 9000)
echo "\$ vecnet-pktgen ${replay[*]}"
echo
vecnet-pktgen "${replay[@]}" 2>&1 | grep -v 'ready$\|^vecring:'

# Each program drains its ports when it is told to stop, so stop them in the order of the path.
for process in "${running[@]}"; do
	kill "$process"
	wait "$process" || die 1 "a program failed: $(cat "$work"/*.log)"
done
running=()
grep -h 'frames' "$work/vecnet-l2fwd.log" "$work/vecnet-capture.log"

hashes "$input" >"$work/sent"
hashes "$output" >"$work/captured"
sent=$(wc -l <"$work/sent")
if ((sent == 0)) || ! cmp -s "$work/sent" "$work/captured"; then
	die 1 "the frames differ: $sent went in, and $(wc -l <"$work/captured") came out"
fi
echo
echo "tshark agrees: $sent frames came out byte-identical and in order, in $output"
