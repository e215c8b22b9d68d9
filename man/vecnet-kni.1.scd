vecnet-kni(1) "vecnet"

; SPDX-License-Identifier: BSD-3-Clause

# NAME

vecnet-kni - give DPDK ports ordinary kernel interfaces

# SYNOPSIS

*vecnet-kni* [_EAL options_ *--*] _options_

# DESCRIPTION

Makes an interface for each port, which carries all of that port's traffic. The
interface's MTU, addresses and modes reach the port, and the port's link shows
as its carrier. It starts down, and goes away with the program.

It needs _/dev/net/tun_ and CAP\_NET\_ADMIN, and no kernel module of its own. It
accepts the command line of DPDK's KNI sample.

# OPTIONS

@HELP@
# EXIT STATUS

0 if done, 1 if it failed while running, and 2 for bad usage or input.

# EXAMPLES

Make a NIC that is bound to vfio-pci usable by the kernel, as vEth0:

```
vecnet-kni -i 0000:03:00.0
```

Join two of them by LACP, as bond0:

```
vecnet-kni --name bond0 -i bond:up -i 0000:03:00.0,bond=up -i 0000:03:00.1,bond=up
```

# SEE ALSO

*vecnet*(7), *vecnet-l2fwd*(1), *ip-link*(8), and _kni.md_ and _moving.md_ in
the manual.
