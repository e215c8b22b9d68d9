#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
#
# Usage: services.sh LOG
#
# Runs in the booted root of scripts/fresh-debian.sh, after the manual's steps have printed LOG.
# shellcheck source=tests/fresh/lib.sh
source "${0%/*}/lib.sh"

guest_pings() {
	/var/lib/vecnet/guest/run vecnet-pktgen -i vecring:guest/eth0 --proto icmp --count 10 \
		--src-ip 192.0.2.2 --dst-ip 192.0.2.1 --gateway 192.0.2.1
}
refused() { ! "${@:2}" >/tmp/refusal 2>&1 && grep -F "$1" /tmp/refusal; }
# Debian's smallest system has Perl, and no other program that listens.
# shellcheck disable=SC2016
tcp_passes() {
	timeout 60 ip netns exec named perl -MIO::Socket::INET -e \
		'print readline IO::Socket::INET->new(LocalPort => 5001, Listen => 1, ReuseAddr => 1)->accept' \
		>/tmp/copy &
	eventually nsenter --net="$1" bash -c 'cat /usr/bin/bash >/dev/tcp/203.0.113.1/5001' 2>/dev/null
	wait $!
	cmp /usr/bin/bash /tmp/copy
}
connects() {
	setpriv --reuid="$1" --regid="$2" --clear-groups perl -MIO::Socket::UNIX -e \
		'IO::Socket::UNIX->new("/run/vecring/vm.sock") or exit 1'
}

echo "The manual's steps showed the traffic"
grep -q '192.0.2.1 > 192.0.2.2: ICMP echo reply' "$1"
grep -Eq '^guest/eth0 +master +host +up' "$1"
grep -Eq 'vecring:guest/eth0 +up +[1-9]' "$1"
eventually links_up guest/eth0 0

echo "The units verify, and the switch has little privilege"
[[ -z $(systemd-analyze verify --man=no vecnet-{l2fwd,kni,capture,pktgen}@host.service 2>&1) ]]
[[ $(status l2fwd@host Uid) == "$(id -u vecnet)" && $(status l2fwd@host CapEff) == 0000000000003000 ]]
[[ $(status l2fwd@host Seccomp) == 2 ]]

echo "A killed switch comes back, with its MAC, its addresses, its ports and its container"
vecnet-ctl port add vecring:added/eth0,master,label=added
ip address add 198.51.100.1/24 dev vEth0
eventually grep -q 198.51.100.1 /var/lib/vecnet-l2fwd/host/state.json
mac=$(</sys/class/net/vEth0/address)
systemctl kill --signal=KILL vecnet-l2fwd@host
eventually is l2fwd@host NRestarts 1
eventually is l2fwd@host SubState running
guest_pings
[[ $(</sys/class/net/vEth0/address) == "$mac" && $(ip address show vEth0) == *198.51.100.1* ]]
vecnet-ctl port del added

echo "It reloads its file, and Wireshark's extcap finds its ports"
printf '%s\n' '[port late]' 'device = late0' >>/etc/vecnet/host.conf
systemctl reload vecnet-l2fwd@host
[[ $(vecnet-ctl port list) == *late0*waiting*label=late* ]]
[[ $(/usr/lib/x86_64-linux-gnu/wireshark/extcap/vecnet-extcap --extcap-interfaces) == *"{value=vecnet-host-0}"* ]]

echo "Containers attach to it as it is, and are back after what a reboot does to /run"
vecnet-ctl container add web owner=nobody
vecnet-ctl container add closed
vecnet-ctl container add ordinary kernel,address=192.0.2.4/24
systemctl stop vecnet-l2fwd@host
rm -r /run/cdi /run/vecring/{web,containers}
systemctl start vecnet-l2fwd@host
[[ -s /run/cdi/vecnet-web.json && $(stat -c %a /run/vecring/containers) == 700 ]]
sed -i '$a lxc.include = /etc/vecnet/containers/web.conf' /var/lib/vecnet/guest/config
/var/lib/vecnet/guest/run vecnet-pktgen -i vecring:net1/eth0 --proto icmp --count 10 \
	--src-ip 192.0.2.3 --dst-ip 192.0.2.1 --gateway 192.0.2.1
sed -i '$d' /var/lib/vecnet/guest/config
systemd-run --quiet --unit ordinary --service-type exec --property PrivateNetwork=yes sleep 300
pid=$(systemctl show --value -p MainPID ordinary)
LXC_PID=$pid vecnet-ctl container attach ordinary
refused "Connection refused" nsenter --net="/proc/$pid/ns/net" bash -c ': >/dev/tcp/192.0.2.1/1'
systemctl stop ordinary
for name in web closed ordinary; do
	vecnet-ctl container del $name
done

echo "Bad input is named, and not tried again"
configure bad 'ageing = never'
if systemctl start vecnet-l2fwd@bad 2>/dev/null; then false; fi
is l2fwd@bad ActiveState failed
eventually journalctl -q -u vecnet-l2fwd@bad -g "bad.conf:1: ageing 'never'"

echo "The other three run as services"
configure recorder 'write = out.pcap' 'filter = udp' 'port = vecring:lab/wire,master'
configure sender 'count = 1000' 'port = vecring:lab/wire'
configure bridge 'name = lab0' 'port = vecring:lab/kernel,master'
systemctl start vecnet-capture@recorder vecnet-kni@bridge vecnet-pktgen@sender
eventually is pktgen@sender ActiveState inactive
ip link set lab0 up mtu 1400
systemctl stop vecnet-capture@recorder
[[ $(tcpdump -nr - </var/log/vecnet/recorder/out.pcap | wc -l) == 1000 ]]

echo "A service with only links needs no capability"
mkdir /etc/systemd/system/vecnet-l2fwd@plain.service.d
printf '%s\n' '[Service]' AmbientCapabilities= CapabilityBoundingSet= \
	>/etc/systemd/system/vecnet-l2fwd@plain.service.d/plain.conf
configure plain 'port = vecring:lab/plain,master'
systemctl daemon-reload
systemctl start vecnet-l2fwd@plain
[[ $(status l2fwd@plain Uid) == "$(id -u vecnet)" && $(status l2fwd@plain CapEff) == 0000000000000000 ]]
vecnet-pktgen -i vecring:lab/plain --count 100 --measure --max-loss 0
systemctl stop vecnet-l2fwd@plain

echo "Another namespace needs the drop-in, and the error says so"
configure pods 'mode = switch'
systemctl start vecnet-l2fwd@pods
pods=(vecnet-ctl --instance pods)
ip netns add early
refused namespaces.conf "${pods[@]}" port add tap:eth0,netns=early
ip netns delete early

echo "With it, a namespace may be newer than the service, and only a process's needs CAP_SYS_PTRACE"
drop_in=/usr/share/vecnet/config/systemd/namespaces.conf
drop_ins=/etc/systemd/system/vecnet-l2fwd@pods.service.d
mkdir "$drop_ins"
grep -v CAP_SYS_PTRACE "$drop_in" >"$drop_ins/namespaces.conf"
systemctl daemon-reload
systemctl restart vecnet-l2fwd@pods
ip netns add named
systemd-run --quiet --unit holder --service-type exec --property PrivateNetwork=yes sleep 300
unnamed=/proc/$(systemctl show --value -p MainPID holder)/ns/net
"${pods[@]}" port add tap:eth0,netns=named
refused "$unnamed" "${pods[@]}" port add "tap:eth0,netns=$unnamed"
cp "$drop_in" "$drop_ins"
systemctl daemon-reload
systemctl restart vecnet-l2fwd@pods
[[ $(status l2fwd@pods Uid) == "$(id -u vecnet)" && $(status l2fwd@pods CapEff) == 0000000000283000 ]]
"${pods[@]}" port add "tap:eth0,netns=$unnamed"

echo "TCP passes between two namespaces, and again after a restart"
ip -n named address add 203.0.113.1/24 dev eth0
nsenter --net="$unnamed" ip address add 203.0.113.2/24 dev eth0
tcp_passes "$unnamed"
systemctl restart vecnet-l2fwd@pods
tcp_passes "$unnamed"

echo "A vhost-user socket admits its owner and its group, and nobody else"
[[ $(dpkg-query -W -f '${Depends}' vecnet) == *librte-vhost* ]]
"${pods[@]}" port add vhost:/run/vecring/vm.sock,owner=daemon,group=games
connects daemon nogroup
connects nobody games
if connects nobody nogroup; then false; fi
systemctl stop vecnet-l2fwd@pods holder
[[ ! -e /run/vecring/vm.sock ]]
ip netns delete named

echo "A member of the group can change the switch, and others cannot"
as_nobody=(setpriv --reuid=nobody --regid=nogroup)
"${as_nobody[@]}" --groups=vecnet vecnet-ctl port add vecring:second/eth0,master
if "${as_nobody[@]}" --clear-groups vecnet-ctl --instance host port del 0; then false; fi

echo "Advice names the installed scripts, and tcpdump finds the links"
[[ $(vecnet-ctl doctor || true) == *" /usr/share/vecnet/scripts/"* ]]
[[ $(LD_PRELOAD=libvecnet-pcap.so.0 tcpdump -D) == *vecring:guest/eth0* ]]

echo "An upgrade leaves the switch running, and removal stops it"
before=$(property l2fwd@host MainPID)
dpkg -i build/packages/*.deb >/dev/null
is l2fwd@host MainPID "$before"
guest_pings
dpkg --purge vecnet >/dev/null
[[ ! -e /proc/$before && -f /etc/vecnet/host.conf ]]
