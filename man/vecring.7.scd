vecring(7) "vecnet"

; SPDX-License-Identifier: BSD-3-Clause

# NAME

vecring, librte_net_vecring - DPDK driver for a shared-memory Ethernet link

# SYNOPSIS

*--vdev=net_vecring0,domain=*_DOMAIN_*,link=*_LINK_[,_key_=_value_...]

*-i vecring:*_DOMAIN_*/*_LINK_[*,master*][,_key_=_value_...]

# DESCRIPTION

A link joins two processes. The master listens on _DIR/DOMAIN/LINK.sock_, and the
other connects. Either may start first, stop or die at any time. Neither can
write the other's memory, and a container needs only the domain's directory,
bind-mounted.

The first form is for any DPDK program, which finds the installed driver by
itself. The second is for vecnet's programs, libvecring and libvecnet-pcap.

A program that links DPDK statically panics if it loads the driver with *-d*.
Link it with the flags of *pkg-config --static --libs vecring-pmd*.

A port has up to 64 queues each way, frames of 14 to 65,535 bytes, receive
interrupts, packet types, and checksum and TCP segmentation offloads. It starts
promiscuous.
Without a peer, or with a full ring, transmit takes nothing. Each kind of drop
has an extended statistic.

# ARGUMENTS

*domain=*, *link=*
	Names of 1 to 63 letters, digits, '-', '\_' and '.'.

*master=true*
	Create the directory and listen.

*dir=*
	Where domains are. The default is $VECRING\_DIR, or _/run/vecring_.

*mac=*
	The port's address. The default is the master's *peer-mac=*, or else one
	that comes from the host and the link's path.

*peer-mac=*
	On a master: the address for a client that has no *mac=*. The client reads
	it from _DIR/DOMAIN/LINK.mac_ as its port is probed.

*speed=*
	The speed to report, in Mbit/s or as 10G. It limits nothing. The default is
	unknown, with which a bond cannot use LACP.

*max-peer-queues=*, *max-peer-memory=*
	Refuse a peer with more transmit queues, or with more memory in all of its
	rings, such as 16m. The defaults are the protocol's limits, 64 and 256 MiB.

*socket=*
	The preferred NUMA node of this side's rings.

*lines=*, *queue=*
	The size of each transmit ring in 64-byte lines: a power of two from 64 to
	1048576. The default is 32768, which is 2 MiB.

*isa=*auto|sse|avx2|avx512
	The copy routine. auto takes the widest within the EAL's SIMD limit.

*store=*auto|stream|cached
	Non-temporal or ordinary stores. auto times both, and keeps the faster.

*owner=*, *group=*, *mode=*
	Who may connect to a master. The default is its own user and group, 0660.

*private*
	Close *dir=* to other users, so that only a mount leads to the domain.

# EXAMPLES

Send back all that a peer sends:

```
dpdk-testpmd --no-huge -m 512 --no-pci \\
    --vdev=net_vecring0,domain=demo,link=in,master=true \\
    -- --total-num-mbufs 8192
```

# SEE ALSO

*vecnet*(7), and _vecring.md_, _driver.md_ and _protocol.md_ in the manual.
