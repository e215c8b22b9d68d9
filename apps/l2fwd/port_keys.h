/* SPDX-License-Identifier: BSD-3-Clause */

/* What l2fwd is told about one port, by keys among its device arguments. */
#ifndef L2FWD_PORT_KEYS_H
#define L2FWD_PORT_KEYS_H

#include "config/rate.h"
#include "port/port.h"
#include "switch/fdb.h"
#include "tenant/allow.h"

#define VLAN_COUNT 4096
#define NO_VLAN 4095 /* reserved by 802.1Q, so no port is in it */
#define MAX_STATIC_MACS 64
#define MAX_PREFIXES 64
#define DEFAULT_RATE_BURST (100 * VN_MS)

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

struct prefixes {
	unsigned int count;
	struct vn_prefix prefix[MAX_PREFIXES];
};

/* All zeros is a port with no keys. */
struct port_keys {
	struct vlan_set vlan, trunk;
	bool uplink, check_source;
	uint64_t max_macs;
	struct static_macs macs;
	uint64_t mirror;
	bool disabled, isolated, bpdu_guard;
	struct vn_rate rate, flood_rate;
	uint64_t rate_burst;
	struct prefixes ips;
	struct allow allow;
	char *xconnect; /* the other port's identity, once the configuration is whole; or NULL */
};

static inline bool
vlan_set_has(const struct vlan_set *set, uint16_t vlan)
{
	return set->bits[vlan / 64] >> vlan % 64 & 1;
}

extern const struct vn_option port_key_table[];

#define PORT_KEY_NAMES                                                                             \
	"label, bond, vlan, trunk, uplink, static, check-source, max-macs, mirror, disabled, rate, flood-rate, rate-burst, isolated, bpdu-guard, ip, allow and xconnect"

/* For the schema. */
void port_keys_free(void *fields);

static inline const struct port_keys *
port_keys(const struct vn_port *port)
{
	return port->spec->keys;
}

/* The VLAN of its untagged frames: 0 for the network that has no number, or NO_VLAN. */
uint16_t port_keys_untagged(const struct port_keys *keys);

/* A static address's key in the table, given that VLAN. */
static inline uint64_t
port_keys_static(const struct port_keys *keys, unsigned int i, uint16_t untagged)
{
	const uint16_t vlan = keys->macs.entry[i].vlan;

	return fdb_key(vlan == NO_VLAN ? untagged : vlan, keys->macs.entry[i].mac);
}

/* So that a container behind check-source starts with an address that it may use. Or zeros. */
struct rte_ether_addr port_keys_peer_mac(const struct port_keys *keys);

/* Whether it takes frames with this tag. */
static inline bool
port_keys_tagged(const struct port_keys *keys, uint16_t vlan)
{
	return keys->trunk.given ? vlan_set_has(&keys->trunk, vlan)
				 : !keys->vlan.given && vlan != NO_VLAN;
}

/* The VLANs that it takes with a tag, as the key is written, such as "10,20-29". */
#define TRUNK_TEXT_SIZE (VLAN_COUNT * 4)
void port_keys_format_trunk(const struct port_keys *keys, char text[TRUNK_TEXT_SIZE]);

/* Check that a port's keys make sense together, and in pair mode that it has none for a switch. */
int port_keys_validate(const struct vn_port_spec *spec);
int port_keys_refuse_switch_keys(const struct vn_port_spec *spec);

#endif
