/* SPDX-License-Identifier: BSD-3-Clause */

/* What l2fwd is told about one port, by keys among its device arguments. */
#ifndef L2FWD_PORT_KEYS_H
#define L2FWD_PORT_KEYS_H

#include "runtime/runtime.h"

#define VLAN_COUNT 4096
#define NO_VLAN 4095 /* reserved by 802.1Q, so no port is in it */
#define MAX_STATIC_MACS 64

/* As vn_parse_choice() numbers them, so that the first three are sets of enum vn_directions. */
#define DIRECTION_CHOICES "rx|tx|both|none"
#define DIRECTIONS_BOTH 3

struct vlan_set {
	bool given;
	uint64_t bits[VLAN_COUNT / 64];
};

struct static_macs {
	unsigned int count;
	struct {
		uint8_t mac[RTE_ETHER_ADDR_LEN];
		uint16_t vlan; /* NO_VLAN for the port's untagged one */
	} entry[MAX_STATIC_MACS];
};

/* All zeros is a port with no keys. */
struct port_keys {
	const char *switch_key; /* the first that only a switch has a use for, or NULL */
	struct vlan_set vlan, trunk;
	bool uplink, check_source;
	uint64_t max_macs;
	struct static_macs macs;
	uint64_t mirror;
};

static inline bool
vlan_set_has(const struct vlan_set *set, uint16_t vlan)
{
	return set->bits[vlan / 64] >> vlan % 64 & 1;
}

/* Move l2fwd's keys from a port's text into "keys". On failure, value->problem says why. */
bool port_keys_take(struct port_keys *keys, char *text, struct vn_value *value);

/* The VLAN of its untagged frames: 0 for the network that has no number, or NO_VLAN. */
uint16_t port_keys_untagged(const struct port_keys *keys);

/* Whether it takes frames with this tag. */
static inline bool
port_keys_tagged(const struct port_keys *keys, uint16_t vlan)
{
	return keys->trunk.given ? vlan_set_has(&keys->trunk, vlan)
				 : !keys->vlan.given && vlan != NO_VLAN;
}

/* Whether they make sense together. */
int port_keys_check(const struct port_keys *keys, const char *port_name);

#endif
