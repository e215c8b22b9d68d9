#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
#
# Usage: demo-node.sh DIRECTORY CAPTURE
#
# The first part of demo.sh, which runs this in a network namespace of its own.
set -euo pipefail
work=$1 capture=$2
# shellcheck source=scripts/demo-lib.sh
source "$(dirname "$0")/demo-lib.sh"
trap stop_all EXIT

show() {
	echo "\$ $*"
	"$@"
}

# With IPv6, the kernel would send frames of its own before the container is there.
sysctl -qe net.ipv6.conf.default.disable_ipv6=1 2>/dev/null || true
start vecnet-l2fwd --mode switch --kni -i vecring:web/eth0,master,label=web
show ip address add 192.0.2.1/24 dev vEth0
show ip link set vEth0 up
start vecnet-ctl capture web -c 6 -w "$capture" icmp

# It has its own network and processes, and so no way out but the link.
ping=(vecnet-pktgen -i vecring:web/eth0 --proto icmp --count 3 --rate 10pps -T 0
	--src-ip 192.0.2.2 --dst-ip 192.0.2.1 --gateway 192.0.2.1)
echo "container\$ ${ping[*]}"
unshare --net --pid --ipc --fork --mount-proc "${ping[@]}" 2>&1 | grep 'frames'
timeout 30 tail --sleep-interval 0.1 --pid "${running[1]}" -f /dev/null

show vecnet-ctl port list
echo "\$ tshark -r $capture"
tshark -n -r "$capture" 2>/dev/null | tee "$work/pings"
[[ $(grep -c 'Echo (ping) reply' "$work/pings") == 3 ]] || die 1 "vEth0 did not answer"
