/* SPDX-License-Identifier: BSD-3-Clause */

/* bond:NAME. DPDK's bonding driver takes only ethdevs, and most of a switch's ports are none. */
#include "bond.h"

#include "ports/keys.h"
#include "ports/types.h"
#include "util/default_mac.h"

#define MONITOR_PERIOD (10 * VN_MS)
#define MAX_NAME 32
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-."
#define FIELD(name) offsetof(struct vn_bond_settings, name)

static const struct vn_option keys[] = {
	{"mode", 0, "lacp|active-backup", NULL, vn_parse_choice, FIELD(mode), 0, 0},
	{"lacp-rate", 0, "fast|slow", NULL, vn_parse_choice, FIELD(lacp_rate), 0, 0},
	{"mac", 0, "MAC", NULL, vn_parse_own_mac, FIELD(mac), 0, 0},
	{0},
};

static int
parse(struct vn_port_spec *spec)
{
	const char *name = spec->name + strlen(VN_BOND_PREFIX);

	if (name[0] == '\0' || strlen(name) > MAX_NAME ||
	    name[strspn(name, NAME_CHARACTERS)] != '\0')
		return vn_section_reject(
			spec->section, NULL,
			"name it with 1 to %d letters, digits, '_', '-' or '.', as in bond:uplink",
			MAX_NAME);
	return 0;
}

static bool
shares_device(const struct vn_port_spec *a, const struct vn_port_spec *b)
{
	return rte_is_same_ether_addr(&((const struct vn_bond_settings *)a->settings)->mac,
				      &((const struct vn_bond_settings *)b->settings)->mac);
}

static void
read_counters(const struct vn_group *group, uint64_t *values)
{
	const struct vn_bond *bond = group->context;

	for (unsigned int i = 0; i < VN_BOND_COUNTERS; i++)
		values[i] += bond->counters[i];
}

static int
open_port(struct vn_port *port)
{
	static const char *const names[] = {"lacp_received", "lacp_sent", "failovers", "announced",
					    NULL};
	struct vn_bond *bond = port->device = calloc(1, sizeof(*bond));

	if (!bond)
		return vn_no_memory();
	bond->port = port;
	bond->only = VN_NO_MEMBER;
	for (unsigned int i = 0; i < VN_BOND_BUCKETS; i++)
		bond->buckets[i] = VN_NO_MEMBER;
	for (unsigned int i = 0; i < VN_MAX_BOND_MEMBERS; i++)
		bond->members[i] =
			(struct vn_bond_member){.bond = bond, .lock = PTHREAD_MUTEX_INITIALIZER};
	bond->group = (struct vn_group){.section = "bond",
					.names = names,
					.quiet = true,
					.read = read_counters,
					.context = bond};
	vn_stats_add_group(&port->stats, &bond->group);
	port->mac = vn_bond_settings(bond)->mac;
	if (rte_is_zero_ether_addr(&port->mac))
		vn_default_interface_mac(port->mac.addr_bytes, port->name, NULL);
	vn_port_plan_logical(port);
	return 0;
}

static void
monitor(struct vn_timer *timer)
{
	vn_bond_monitor(container_of(timer, struct vn_bond, timer));
}

static int
start(struct vn_port *port)
{
	struct vn_bond *bond = port->device;

	for (unsigned int i = 0; i < port->tx_queues; i++) {
		port->txq[i].burst = vn_bond_send;
		port->txq[i].context = &port->txq[i];
	}
	bond->timer = (struct vn_timer){.run = monitor, .period = MONITOR_PERIOD, .fd = -1};
	vn_timer_add(&bond->timer);
	return 0;
}

static void
stop(struct vn_port *port)
{
	vn_timer_remove(&vn_bond_of(port)->timer);
	vn_bond_leave(port);
}

static void
close_port(struct vn_port *port)
{
	struct vn_bond *bond = port->device;

	if (bond)
		vn_stats_remove_group(&port->stats, &bond->group);
	free(bond);
}

static uint16_t
prepare(struct vn_queue *txq, struct rte_mbuf **mbufs, uint16_t count)
{
	uint16_t done = 0;

	for (; done < count; done++) {
		const uint16_t id = vn_bond_choose(txq->port->device,
						   (union vn_packet){.mbuf = mbufs[done]}, false);

		if (id == VN_NO_MEMBER ||
		    vn_prepare(&vn_ports[id]->txq[txq->id], mbufs + done, 1) == 0)
			break;
	}
	return done;
}

static int
set_mtu(struct vn_port *port, uint32_t mtu)
{
	int ret = 0;

	VN_FOREACH_MEMBER(member, vn_bond_of(port))
	ret = ret ?: vn_port_set_mtu(member->port, mtu);
	VN_FOREACH_MEMBER(member, vn_bond_of(port))
	if (ret < 0 && member->port->mtu == mtu)
		vn_port_set_mtu(member->port, port->mtu);
	return ret;
}

/* The members are promiscuous. These are here so that the addresses are known at a fail-over. */
static int
set_mac(struct vn_port *port, const struct rte_ether_addr *mac)
{
	port->mac = *mac;
	return 0;
}

static int
take_mac(struct vn_port *port __rte_unused, const struct rte_ether_addr *mac __rte_unused)
{
	return 0;
}

static int
take_groups(struct vn_port *port __rte_unused, const struct rte_ether_addr *macs __rte_unused,
	    unsigned int count __rte_unused)
{
	return 0;
}

static int
take_mode(struct vn_port *port __rte_unused, bool on __rte_unused)
{
	return 0;
}

static json_t *
describe_member(const struct vn_port *port)
{
	const struct vn_bond_member *member = vn_bond_members[port->id];
	const bool has_partner = member && member->had_carrier && member->bond->speaks_lacp &&
				 vn_lacp_has_partner(&member->lacp);
	struct rte_ether_addr system;

	if (has_partner)
		memcpy(&system, member->lacp.partner.system, sizeof(system));
	return json_pack("{s:i, s:s, s:o}", "port", port->number, "state",
			 vn_bond_member_state(port), "partner",
			 has_partner ? vn_json_mac(&system) : json_null());
}

static void
describe(const struct vn_port *port, json_t *object)
{
	const struct vn_bond_settings *settings = port->spec->settings;
	json_t *members = json_array();

	VN_FOREACH_PORT (other)
		if (vn_bond_has(port->spec, other->spec))
			json_array_append_new(members, describe_member(other));
	json_object_update_new(
		json_object_get(object, "bond"),
		json_pack("{s:s, s:s, s:o, s:o}", "mode",
			  settings->mode == VN_BOND_ACTIVE_BACKUP ? "active-backup" : "lacp",
			  "lacp_rate", settings->lacp_rate == VN_BOND_FAST_LACP ? "fast" : "slow",
			  "mac", vn_json_mac(&port->mac), "members", members));
}

const struct vn_port_type vn_bond_type = {
	.traits = {.logical = true, .is_bond = true, .logs_carrier = true},
	.prefix = VN_BOND_PREFIX,
	.keys = keys,
	.settings_size = sizeof(struct vn_bond_settings),
	.parse = parse,
	.live_arguments = (const char *const[]){"mode", "lacp-rate", "mac", NULL},
	.shares_device = shares_device,
	.open = open_port,
	.start = start,
	.stop = stop,
	.close = close_port,
	.describe = describe,
	.prepare = prepare,
	.set_mtu = set_mtu,
	.filters = &(const struct vn_filter_ops){set_mac, take_mac, take_mac, take_groups,
						 take_mode, take_mode},
};
