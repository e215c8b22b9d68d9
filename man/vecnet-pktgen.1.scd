vecnet-pktgen(1) "vecnet"

; SPDX-License-Identifier: BSD-3-Clause

# NAME

vecnet-pktgen - send, replay and measure Ethernet traffic

# SYNOPSIS

*vecnet-pktgen* [_EAL options_ *--*] _options_

# DESCRIPTION

Sends generated frames, or those of a capture, on the first port, and counts
what arrives on all. It waits for the links to come up, and waits for a full
port in place of dropping, so *--count* is exact.

Sizes count the 4-byte FCS, and bit rates also the preamble and gap: 10 Gbit/s
is 14.88 Mpps at 64 bytes.

*--measure* stamps each frame, and reports loss, duplicates, order and latency.
*--rfc2544* searches for a device's throughput at each frame size.

# OPTIONS

@HELP@
# EXIT STATUS

0 if done, 1 if it failed while running, 2 for bad usage or input, and 3 if
*--max-loss*, *--max-latency* or *--min-rate* was missed. A run whose port
stopped taking frames has failed.

# EXAMPLES

Fail unless a forwarder carries 1 Mpps without loss:

```
vecnet-pktgen -i vecring:dut/in -i vecring:dut/out --measure \\
    --rate 1Mpps --duration 10 --max-loss 0
```

Replay a capture ten times faster than it was recorded:

```
vecnet-pktgen -i 0000:03:00.0 --pcap trace.pcapng --speed 10
```

# SEE ALSO

*vecnet*(7), *vecring*(7), *vecnet-capture*(1), and _pktgen.md_ and
_measuring.md_ in the manual.
