vecnet-l2fwd(1) "vecnet"

; SPDX-License-Identifier: BSD-3-Clause

# NAME

vecnet-l2fwd - forward or switch frames between NICs, containers and the kernel

# SYNOPSIS

*vecnet-l2fwd* [_EAL options_ *--*] _options_

# DESCRIPTION

By default it forwards between pairs of ports: 0 with 1, 2 with 3, and an odd
one with itself. It accepts the command line of DPDK's l2fwd example. While an
output is full, its input is left unread for up to *--push-back*.

With *--mode switch* it is a learning 802.1Q switch, whose ports *vecnet-ctl*(1)
can add and delete while it runs. What a full port cannot take is dropped and
counted.

*--kni* gives each port a kernel interface for its control traffic, or the switch
one as a port of its own. *--mirror* copies frames to a link where
*vecnet-capture*(1) can come and go.

# OPTIONS

@HELP@
# SWITCH PORTS

These keys go among a port's arguments, or in its section of a configuration
file. With none, it carries every VLAN, and untagged frames.

*vlan=*_ID_
	An access port, or the VLAN of a trunk's untagged frames.

*trunk=*_LIST_
	These VLANs, tagged, as in 10,20-29 or all.

*uplink*
	Never forward to another uplink.

*static=*_MAC_[@_VLAN_],...
	Up to 64 addresses that never move or age.

*check-source*
	Drop frames from any other source.

*max-macs=*_N_
	The most addresses that the port may learn.

*mirror=*rx|tx|both|none
	What the mirror copies.

*label=*_NAME_
	A name for commands, the log and metrics.

*disabled*
	Out of service, with its link down.

*rate=*_RATE_, *flood-rate=*_RATE_
	The most that it may send, or have flooded, as in 2Mpps or 500Mbps.

*rate-burst=*_SECONDS_
	How much of either may come at once. The default is 0.1.

*isolated*
	Never forward to another isolated port.

*ip=*_PREFIX_,...
	The only sources that its IP, ARP and neighbour discovery may claim.

*allow=*_EXPRESSION_
	A tcpdump expression that its frames must match. It comes last.

*bpdu-guard*
	Drop its STP frames.

*xconnect=*_PORT_
	It and that port get each other's frames, unchanged.

*bond=*_NAME_
	Make it a member of that bond. It then takes only *label*, *disabled* and
	*mirror*.

# A NODE'S PORTS

*vecnet-ctl port set* changes any of their keys but *netns*.

*bond:*_NAME_[,*mode=lacp*|*active-backup*][,*lacp-rate=fast*|*slow*][,*mac=*_MAC_]
	Its members as one port. The defaults are *lacp* and *slow*.

*vxlan:*_VNI_,*local=*_IP_,*remote=*_IP_,...[,*dstport=*_N_],*vlan=*_ID_
	A tunnel. _local_ is an address of the interface that *--kni* makes, and
	the frames go by the ports with *uplink*.

*tap:*_IFNAME_[,*netns=*_NAME_|_PATH_][,*mac=*_MAC_][,*mtu=*_N_]
	A kernel interface for an ordinary container. It outlives a switch.

*veth:*_IFNAME_
	The host's end of a container's veth pair. The port waits for it, shuts it
	off from the host's own stack, and sets it up.

*vhost:*_PATH_[,*client*][,*owner=*_USER_][,*group=*_GROUP_][,*mode=*_MODE_]
	A vhost-user socket for a virtual machine.

# EXIT STATUS

0 if done, 1 if it failed while running, and 2 for bad usage or input.

# EXAMPLES

Switch between a NIC, a container in VLAN 10, and the kernel:

```
vecnet-l2fwd --mode switch --kni -i 0000:03:00.0,uplink \\
    -i vecring:web/eth0,master,owner=nobody,vlan=10
```

# SEE ALSO

*vecnet*(7), *vecring*(7), *vecnet-ctl*(1), and _switch.md_, _operating.md_,
_tenants.md_, _node.md_ and _kni.md_ in the manual.
