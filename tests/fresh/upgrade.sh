#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
#
# Runs in the booted root of scripts/fresh-debian.sh, which has the last release's packages.
# shellcheck source=tests/fresh/lib.sh
source "${0%/*}/lib.sh"

services=(vecnet-l2fwd@host vecnet-capture@recorder vecnet-kni@bridge)
guest=/var/lib/vecnet/guest report=/var/log/vecnet/host/report.json

forwarded() { vecnet-ctl --instance host port list --json | jq '.ports[1].tx_packets'; }
more_than() { (($(forwarded) > $1)); }
flows() { eventually more_than $(($(forwarded) + 1000)); }
versions() { vecnet-ctl top --json | jq -r '[.programs[].version] | unique | join(" ")'; }
# Of the container's two links. The kernel's port is in another VLAN.
drops() { jq '[.ports[:2][].drops[]] | add' "$1"; }

echo "The last release runs as services, and its container sends through the switch"
{
	echo 'json = report.json'
	cat /usr/share/vecnet/config/host.conf
	printf '%s\n' 'vlan = 10' '[port second]' 'device = vecring:guest/eth1,master,owner=nobody,vlan=10' \
		'[port]' 'device = vecring:lab/tap,master,vlan=20' '[port]' 'device = vecring:lab/kernel,master,vlan=20'
} >/etc/vecnet/host.conf
configure recorder 'write = %F-%T.pcapng' 'file-seconds = 3600' 'port = vecring:lab/tap'
configure bridge 'name = lab0' 'port = vecring:lab/kernel'
sha256sum /etc/vecnet/*.conf >/tmp/configurations
systemctl start "${services[@]}"
/usr/share/vecnet/scripts/make-container.sh $guest guest
$guest/run vecnet-pktgen -i vecring:guest/eth0 -i vecring:guest/eth1 --measure --rate 5kpps -T 0 \
	--json /tmp/report.json </dev/null &
container=$!
flows
[[ $(versions) == 0.1.0 ]]

echo "The new packages leave it running"
before=$(property l2fwd@host MainPID)
DEBIAN_FRONTEND=noninteractive apt-get install ./build/packages/*.deb >/dev/null
is l2fwd@host MainPID "$before"
flows

echo "After a restart, the same files start the new programs, and the old container is back"
systemctl stop vecnet-l2fwd@host
cp $report /tmp/old.json
systemctl restart "${services[@]}"
flows
eventually links_up lab/tap 2
eventually links_up lab/kernel 2
sha256sum --check --quiet /tmp/configurations
[[ -s /var/lib/vecnet-l2fwd/host/state.json ]]
[[ $(versions) == "$(dpkg-query -W -f '${Version}' vecnet)" && $(versions) != 0.1.0 ]]

echo "Every frame was delivered or counted"
kill -INT "$(<"/proc/$container/task/$container/children")"
wait $container
systemctl stop "${services[@]}"
tester=$guest/rootfs/tmp/report.json
jq -c '{version, measure: (.measure | {sent, received, lost})}' $tester
jq -e '.version == "0.1.0" and .measure.duplicated == 0 and .measure.reordered == 0' $tester >/dev/null
[[ $(jq .measure.lost $tester) == $(($(drops $tester) + $(drops /tmp/old.json) + $(drops $report))) ]]
