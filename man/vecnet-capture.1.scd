vecnet-capture(1) "vecnet"

; SPDX-License-Identifier: BSD-3-Clause

# NAME

vecnet-capture - record frames to pcapng or pcap

# SYNOPSIS

*vecnet-capture* [_EAL options_ *--*] _options_ [_expression_]

# DESCRIPTION

Writes the frames that match a *pcap-filter*(7) expression to a file, with
nanosecond stamps. Without *-w* it prints a line for each.

When the output is slow, a vecring sender is made to wait, for up to
*--push-back*. Past that, and on other ports, frames are dropped and counted, in
the report and in a pcapng file's statistics. A failed write leaves whole
records only.

With *--keep* it is a flight recorder, which writes what it holds on
*vecnet-ctl dump*, when a frame matches *--trigger*, and at exit.

# OPTIONS

@HELP@
# EXIT STATUS

0 if done, even with counted drops; 1 if it failed while running, as on a full
disk; and 2 for bad usage or input.

# EXAMPLES

Keep the last twenty files of 100 MB from a switch's mirror:

```
vecnet-capture -i vecring:switch/mirror -w dns -C 100 -W 20 port 53
```

Use tcpdump itself on a link:

```
LD_PRELOAD=libvecnet-pcap.so.0 tcpdump -ni vecring:switch/mirror
```

# SEE ALSO

*vecnet*(7), *vecring*(7), *tcpdump*(8), and _capture.md_ in the manual.
