vecnet-ctl(1) "vecnet"

; SPDX-License-Identifier: BSD-3-Clause

# NAME

vecnet-ctl - look inside vecnet's running programs, and change them

# SYNOPSIS

*vecnet-ctl* [_options_] _command_

# DESCRIPTION

*top*, *links* and *metrics* ask every running program. *doctor* reads the host's
set-up, and changes nothing. Any other command goes to the one program that has
it, or to *--instance*. A refused request changes nothing.

On a terminal, the arrow keys and space scroll *top*, and *q* ends it.

A program answers its own user, root, and its *--control-group*. That of a
service is *vecnet*.

# COMMANDS AND OPTIONS

@HELP@
# EXIT STATUS

0 if done, 1 if the command or a check failed, and 2 for bad usage or input.

# EXAMPLES

Join a container to a running switch:

```
vecnet-ctl container add db vlan=20
```

Find out why its frames are dropped:

```
vecnet-ctl trace db --drops
```

# SEE ALSO

*vecnet*(7), *vecnet-l2fwd*(1), and _ctl.md_, _ctl-reference.md_,
_containers.md_, _troubleshooting.md_ and _doctor.md_ in the manual.
