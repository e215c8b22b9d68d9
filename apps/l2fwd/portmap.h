/* SPDX-License-Identifier: BSD-3-Clause */

/* --portmap "(0,1),(2,3)", by port number. */
#ifndef L2FWD_PORTMAP_H
#define L2FWD_PORTMAP_H

#include "port/port.h"

struct portmap {
	bool given;
	bool paired[VN_MAX_DEVICES];
	unsigned int peer[VN_MAX_DEVICES];
};

bool portmap_parse(struct vn_value *value);

/* Find each port's output. Those that the map leaves out pair up in order, an odd one with itself.
 */
int portmap_resolve(const struct portmap *map, struct vn_port *outputs[VN_MAX_DEVICES]);

#endif
