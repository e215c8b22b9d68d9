/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The ports that a program starts with, from their text to their closing; and the steps by which a
 * port gets and loses its device later.
 */
#ifndef VN_LIFECYCLE_H
#define VN_LIFECYCLE_H

#include "runtime.h"

/* Parse the ports of the settings, and then, once the policy is known, validate them. */
int vn_ports_parse(const struct vn_settings *settings);
int vn_ports_validate(const struct vn_settings *settings);

/* Two steps, with the program's own planning between. --check ends after the first. */
int vn_ports_open(struct vn_runtime *rt);
int vn_ports_start(struct vn_runtime *rt);

void vn_ports_stop(void);
void vn_ports_close(const struct vn_runtime *rt);

/* The rest are for a program that has a vn_port_user, whose "update" must follow them. */

/* Take an open port as far as the others have come. */
int vn_port_bring_up(const struct vn_runtime *rt, struct vn_port *port);

/* Take the port out of use and close its device, so that it waits. */
void vn_port_detach(const struct vn_runtime *rt, struct vn_port *port);

/*
 * Give a port the device of its spec in place of any that it has, unless it may wait and that is
 * missing. After an error it still waits, with that for a reason.
 */
int vn_port_attach(const struct vn_runtime *rt, struct vn_port *port);

/* Close a port that is out of use. */
void vn_port_discard(const struct vn_runtime *rt, struct vn_port *port);

#endif
