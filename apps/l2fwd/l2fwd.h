/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef L2FWD_H
#define L2FWD_H

#include "runtime/runtime.h"

/* --portmap "(0,1),(2,3)", by port number. */
struct portmap {
	bool paired[VN_MAX_PORTS];
	unsigned int peer[VN_MAX_PORTS];
};

enum mac_updating {
	MAC_UPDATING_DEFAULT,
	MAC_UPDATING_ON,
	MAC_UPDATING_OFF,
};

struct l2fwd {
	uint64_t mode;
	enum mac_updating mac_updating;
	bool promiscuous;
	uint64_t ports_per_lcore;
	uint64_t push_back;
	struct portmap portmap;
};

bool portmap_parse(struct vn_value *value);

/* Find each port's output. Those that the map leaves out pair up in order, an odd one with itself.
 */
int portmap_resolve(const struct portmap *map, struct vn_runtime *rt, struct vn_port *outputs[]);

/* Add a task that moves frames from each receive queue to the same queue of the port's output. */
int pair_plan(struct vn_runtime *rt, const struct l2fwd *l2fwd);

#endif
