/* SPDX-License-Identifier: BSD-3-Clause */

/* A port's rules follow from its own keys, and from those of the others. */
#ifndef L2FWD_RULES_H
#define L2FWD_RULES_H

#include "state.h"

/* What the ports' keys come to, all together. */
struct survey {
	uint16_t wires[VN_MAX_PORTS];
	bool has_uplink, has_tunnel;
	uint16_t underlay_vlan;
	struct vlan_set tunnelled;
};

void rules_survey(const struct vswitch *sw, struct survey *survey);
struct rules rules_make(const struct vswitch *sw, const struct survey *survey,
			const struct vn_port *port);
bool rules_differ(const struct rules *a, const struct rules *b);

/* By default no one port can fill the table. */
static inline uint32_t
most_macs(const struct vswitch *sw, const struct port_keys *keys)
{
	return keys->max_macs ?: (sw->fdb.size + 1) / 2;
}

#endif
