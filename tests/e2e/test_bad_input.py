# SPDX-License-Identifier: BSD-3-Clause
"""Bad input exits with 2, names the cause and the fix, and creates or overwrites nothing."""

import shlex

import pytest

from lab import EAL

GOOD = "-i vecring:t/l,master"
SWITCH = f"--mode switch {GOOD}"
WITH_EAL = " ".join(EAL)

CASES = [
    ("pktgen", f"{GOOD} --colour", "unknown option '--colour': --help"),
    ("pktgen", f"{GOOD} --cou 5", "unknown option '--cou'"),
    ("pktgen", f"{GOOD} -z", "unknown option '-z'"),
    ("pktgen", f"{GOOD} --rx-only=1", "--rx-only takes no value"),
    ("pktgen", f"{GOOD} --count", "--count needs a value: use --count N"),
    ("pktgen", f"{GOOD} stray", "unexpected argument 'stray'"),
    ("pktgen", f"{GOOD} --count 12x", "--count '12x': use a whole number"),
    ("pktgen", f"{GOOD} --count -1", "--count '-1'"),
    ("pktgen", f"{GOOD} --count 99999999999999999999", "--count '9999"),
    ("pktgen", f"{GOOD} --size 63", "from 64 to 65539"),
    ("pktgen", f"{GOOD} --size 1519", "at most 1518, or add --mtu 1501"),
    ("pktgen", f"{GOOD} --rate 1000", "--rate '1000': use a number and a unit"),
    ("pktgen", f"{GOOD} --rate 10MBps", "--rate '10MBps'"),
    ("pktgen", f"{GOOD} --rate 0pps", "from 0.001pps"),
    ("pktgen", f"{GOOD} --rate nanpps", "--rate 'nanpps'"),
    ("pktgen", f"{GOOD} --rate 101%", "to 100%"),
    ("pktgen", f"{GOOD} --rate 50%", "give an absolute rate"),
    ("pktgen", f"{GOOD} --duration 0", "--duration '0'"),
    ("pktgen", f"{GOOD} --duration 1,5", "such as 2.5"),
    ("pktgen", f"{GOOD} --dst-mac 02:00", "--dst-mac '02:00': use a MAC address"),
    ("pktgen", f"{GOOD} --pcap absent.pcap", "'absent.pcap': No such file"),
    ("pktgen", f"{GOOD} --pcap precious", "not a pcap or pcapng file"),
    ("pktgen", f"{GOOD} --pcap .", "Is a directory"),
    ("pktgen", "-i net_pcap0,tx_pcap=precious --size 9000", "above the MTU"),
    ("pktgen", "-i net_pcap0,tx_pcap=mixed.pcap --pcap mixed.pcap", "both name"),
    ("pktgen", f"{GOOD} --pcap mixed.pcap --speed fast", "--speed 'fast': use max"),
    ("pktgen", f"{GOOD} --pcap mixed.pcap --size 100", "--size has no effect with --pcap"),
    ("pktgen", f"{GOOD} --pcap mixed.pcap --json ./mixed.pcap", "--pcap and --json both name"),
    ("pktgen", f"{GOOD} --ipv6 --proto tcp --size 64", "use at least 78"),
    ("pktgen", f"{GOOD} --measure --vlan 1,2 --size 64-99", "and a stamp: use at least 68"),
    ("pktgen", f"{GOOD} --size 64-1600", "at most 1518, or add --mtu 1582"),
    ("pktgen", f"{GOOD} --size 64:70000", "weights that add up to 65536"),
    ("pktgen", f"{GOOD} --src-port 1-10 --dst-ip 10.0.0.0/30 --flows 41", "use at most 40"),
    ("pktgen", f"{GOOD} --flows 0", "from 1 to"),
    ("pktgen", f"{GOOD} --src-ip 10.0.0.9-10.0.0.1", "a range rises"),
    ("pktgen", f"{GOOD} --src-ip 10.0.0.1 --dst-ip ::1", "IPv4 and IPv6 are mixed"),
    ("pktgen", f"{GOOD} --ipv6 --dst-ip 10.0.0.1", "IPv4 and IPv6 are mixed"),
    ("pktgen", f"{GOOD} --proto icmp --dst-port 7", "ICMP has no ports"),
    ("pktgen", f"{GOOD} --dst-port 65536", "a port up to 65535"),
    ("pktgen", f"{GOOD} --vlan 4096", "from 0 to 4095"),
    ("pktgen", f"{GOOD} --gateway ::1", "differ in IP version"),
    ("pktgen", f"{GOOD} --gateway 10.0.0.1 --dst-mac random", "both set the destination"),
    ("pktgen", f"{GOOD} --max-loss 1", "add --measure"),
    ("pktgen", f"{GOOD} --measure --max-latency 50", "with its unit"),
    ("pktgen", f"{GOOD} --html a.html", "add --rfc2544"),
    ("pktgen", f"{GOOD} --rfc2544 --size imix", "a plain list"),
    ("pktgen", f"{GOOD} --rfc2544 --tests loss --max-loss 0", "needs the throughput test"),
    ("pktgen", f"{GOOD} --rfc2544 --count 5", "--count has no effect with --rfc2544"),
    ("pktgen", f"{GOOD} --rfc2544 --csv a --html ./a", "both name"),
    ("pktgen", f"{GOOD} --pcap mixed.pcap --measure", "--measure has no effect with --pcap"),
    ("pktgen", f"{GOOD} --pcap mixed.pcap --dst-mac 02:00:00:00:00:01", "as they are"),
    ("pktgen", "-i net_ring0 --checksums hardware", "has no such offload"),
    ("pktgen", f"{GOOD} --loop 2", "add --pcap"),
    ("pktgen", f"{GOOD} --rx-only --rate 1pps", "--rate has no effect with --rx-only"),
    ("pktgen", f"-l 0 {GOOD}", "'-l' is an EAL option: put EAL options first and end them with"),
    ("l2fwd", f"{GOOD} --vdev=net_null0", "'--vdev' is an EAL option"),
    ("l2fwd", "", "no ports: name one with -i"),
    ("l2fwd", f"{GOOD} {GOOD}", "named twice"),
    ("l2fwd", f"{GOOD} -i vecring:t/../x", "bad link '../x'"),
    ("l2fwd", f"{GOOD} -i vecring:../x", "bad domain '..'"),
    ("l2fwd", f"{GOOD} -i vecring:t/a/b", "bad link 'a/b'"),
    ("l2fwd", f"{GOOD} -i vecring:t", "use vecring:DOMAIN/LINK"),
    ("l2fwd", f"{GOOD} -i vecring:t/m,colour=red", "unknown device argument 'colour'"),
    ("l2fwd", f"{GOOD} -i vecring:t/m,mac=zz", "bad mac 'zz'"),
    ("l2fwd", f"{GOOD} -i no-such-if0", "no such interface"),
    ("l2fwd", f"{GOOD} -i ffff:ff:1f.7", "no such PCI device"),
    ("l2fwd", f"{GOOD} -i net_nonsense0", "-i 'net_nonsense0': DPDK refused it"),
    ("l2fwd", f"{GOOD} -i net_null0,colour=red", "colour=red"),
    ("l2fwd", f"{GOOD} -p 1", "-p and -i cannot be used together"),
    ("l2fwd", f"{GOOD} --mode hub", "--mode 'hub': use pair"),
    ("l2fwd", f"{GOOD},vlan=10", "vlan is for a switch: add --mode switch"),
    ("l2fwd", f"{GOOD} --ageing 1", "--ageing is for a switch"),
    ("l2fwd", f"{GOOD},mirror=rx", "there is no mirror"),
    ("l2fwd", f"{GOOD} --mirror net_null0", "use a link"),
    ("l2fwd", f"{GOOD} --mirror-filter udp", "add --mirror PORT"),
    ("l2fwd", f"{GOOD} --mirror vecring:t/m --mirror-filter nonsense", "pcap-filter"),
    ("l2fwd", f"{GOOD} --control-group no-such-group", "no such group"),
    ("l2fwd", f"{SWITCH} --portmap (0,1)", "--portmap is for pair mode"),
    ("l2fwd", f"{SWITCH} --fdb-size 2000000", "from 1 to 1048576"),
    ("l2fwd", f"{SWITCH},vlan=4095", "one VLAN from 1 to 4094"),
    ("l2fwd", f"{SWITCH},vlan=10,20", "for several VLANs, use trunk"),
    ("l2fwd", f"{SWITCH},trunk=9-3", "such as 10,20-29"),
    ("l2fwd", f"{SWITCH},static=01:00:5e:00:00:01", "one host's address"),
    ("l2fwd", f"{SWITCH},trunk=5,static=02:00:00:00:00:01", "use static=MAC@VLAN"),
    ("l2fwd", f"{SWITCH},vlan=5,static=02:00:00:00:00:01@6", "is not in that VLAN"),
    ("l2fwd", f"{SWITCH},check-source", "would drop every frame"),
    ("l2fwd", f"{SWITCH} --port-options 7,uplink", "no port is '7'"),
    ("l2fwd", f"{SWITCH} --port-options 0,master", "such as 0,vlan=10"),
    ("l2fwd", f"{GOOD} --portmap 0,1", "such as (0,1),(2,3)"),
    ("l2fwd", f"{GOOD} --portmap (0,1)", "port 1, which is not in use"),
    ("l2fwd", f"{GOOD} --cpus 3-1", "such as 2,4-7"),
    ("l2fwd", f"{GOOD} --cpus 1000", "CPU 1000 is offline"),
    ("l2fwd", f"{GOOD} --queues 17", "from 1 to 16"),
    ("l2fwd", f"{GOOD} --instance ../x", "--instance '../x'"),
    ("l2fwd", f"{GOOD} --conf absent.conf", "cannot read absent.conf"),
    ("l2fwd", f"{GOOD} --json absent/report", "cannot create a file in absent"),
    ("l2fwd", f"{WITH_EAL} --colour -- {GOOD}", "unrecognized option '--colour'"),
    ("l2fwd", f"{WITH_EAL} stray -- {GOOD}", "'stray' is not an EAL option"),
    ("l2fwd", f"{WITH_EAL} -- {GOOD} --cpus 0", "both choose CPUs"),
    ("l2fwd", f"{WITH_EAL} --vdev=net_null0 -- -p 3", "-p names port 1"),
    ("l2fwd", f"{WITH_EAL} --vdev=net_null0 -- -p xyz", "hexadecimal mask"),
    ("l2fwd", f"{WITH_EAL} --vdev=net_vecring0,domain=t,link=l,master=true "
              "--vdev=net_vecring1,domain=t,link=.. --", "bad link '..'"),
    ("l2fwd", f"{WITH_EAL} --vdev=net_nonsense0 -- {GOOD}", "net_nonsense0"),
    ("l2fwd", f"{GOOD} -i vecring:t/m,lines=1048576 --queues 16", "lower lines= or --queues"),
    ("capture", "-i net_pcap0,rx_pcap=mixed.pcap -w mixed.pcap", "both name"),
    ("capture", f"{GOOD} -w new --filter udp tcp", "keep one"),
    ("capture", f"{GOOD} --json -", "both write to stdout"),
    ("capture", f"{GOOD} inbound", "are not in a frame"),
    ("capture", f"{GOOD} -C 1", "add -w FILE"),
    ("capture", f"{GOOD} -w precious -C 1x", "such as 64k, 100m or 2g"),
    ("capture", f"{GOOD} -w precious -W 3", "add -C, -G or --keep"),
    ("capture", f"{GOOD} -w - -G 1", "name a regular one"),
    ("capture", f"{GOOD} -w absent/%H -G 1", "cannot create a file in absent"),
    ("capture", f"{GOOD} -w precious --trigger udp", "add --keep MIB"),
    ("capture", f"{GOOD} -w precious --keep 1 -G 1", "drop -C and -G"),
    ("capture", f"{GOOD} -w precious --keep 1000000", "lower --buffer or --keep"),
    ("capture", f"{GOOD} -w precious tcp port", "filter 'tcp port': "),
    ("capture", f"{GOOD} -w new -c 0", "-c '0'"),
    ("capture", f"{GOOD} -w new --format csv", "use pcapng|pcap"),
    ("capture", f"{GOOD} -w precious -i net_nonsense0", "DPDK refused it"),
    ("capture", f"{GOOD} -w .", "Is a directory"),
    ("capture", f"{GOOD} -w - --json -", "both write to stdout"),
    ("capture", f"{GOOD} -w new --json ./new", "both name"),
]


@pytest.mark.parametrize("app, line, message", CASES)
def test_bad_input(lab, mixed, app, line, message):
    (lab.path / "precious").write_text("keep me")
    before = {path: path.read_bytes() for path in lab.path.iterdir()}
    words = shlex.split(line)
    if "--json" not in words and "precious" not in line:
        at = words.index("--") + 1 if "--" in words else 0
        words[at:at] = ["--json", "precious"]
    process = lab.launch(app, *words, report=False)
    process.finish(2)
    assert message in process.log and len(process.log.splitlines()) < 12
    assert {path: path.read_bytes() for path in lab.path.iterdir()
            if path != process.directory} == before
