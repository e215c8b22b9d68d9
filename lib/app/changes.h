/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Changing the set of ports. The start, --check, "port add" and "port del" all take the same steps:
 * parse what was written, validate it, take the difference from what runs, and apply that.
 */
#ifndef VN_CHANGES_H
#define VN_CHANGES_H

#include "command.h"

/* Parse the ports of the settings, and then, once the policy is known, validate them. */
int vn_ports_parse(const struct vn_settings *settings);
int vn_ports_validate(const struct vn_settings *settings);

/* Apply them, in two steps with the program's own planning between. --check ends after the first.
 */
int vn_ports_open(struct vn_runtime *rt);
int vn_ports_start(void);

void vn_ports_stop(void);
void vn_ports_close(const struct vn_runtime *rt);

/* For a program that has a vn_port_user. */
extern const struct vn_command vn_port_commands[];

#endif
