vecnet(7) "vecnet"

; SPDX-License-Identifier: BSD-3-Clause

# NAME

vecnet - DPDK programs that move frames between NICs, hosts and containers

# DESCRIPTION

This page has what *vecnet-pktgen*(1), *vecnet-l2fwd*(1), *vecnet-capture*(1)
and *vecnet-kni*(1) share. The whole manual is in _share/doc/vecnet/docs_ under
the installation's prefix; start with _install.md_.

What precedes *--* on a command line goes to DPDK's EAL. Without it, a program
chooses its own CPUs, uses hugepages if there are any, and scans for no PCI
device but those that *-i* names.

A line ending in *ready* goes to stderr once the ports are started. Each frame
is delivered, or a named counter says why not.

# CONFIGURATION

In a *--conf* file, a key is a long option without its dashes, or *eal* for the
EAL's arguments. Each *[port]* section is one *-i*, with *device* for its name.
*--check* reads the file and touches no port.

```
mode = switch

[port guest]
device = vecring:guest/eth0
master = yes
```

# SERVICES

*vecnet-l2fwd@*_NAME_*.service* runs that program on _/etc/vecnet/NAME.conf_, as
the user *vecnet*, and restarts it if it fails. The other three have such units
too. Relative file names start at _/var/log/vecnet/NAME_.

For *tap:* ports with *netns=*, copy _/usr/share/vecnet/config/systemd/namespaces.conf_
into _/etc/systemd/system/vecnet-l2fwd@NAME.service.d_. It grants CAP\_SYS\_ADMIN.

# SIGNALS

*SIGUSR1*
	Print the counters.

*SIGUSR2*
	Zero them.

*SIGINT*, *SIGTERM*, *SIGHUP*
	Handle the frames that have already arrived, then stop.

# ENVIRONMENT

*VECRING_DIR*
	Where links meet, in place of _/run/vecring_.

*VECNET_CONTROL_DIR*
	Where *vecnet-ctl*(1) finds programs, in place of _/run/vecnet_ or a
	directory of the user's own.

*VECNET_NO_HUGEPAGES*
	If set, a program that has no EAL arguments uses ordinary pages for its
	buffers.

*RUNTIME_DIRECTORY*
	A writable directory for DPDK's telemetry socket, and for that one.

# SEE ALSO

*vecring*(7), *vecnet-ctl*(1)
