/* SPDX-License-Identifier: BSD-3-Clause */
#include "runtime.h"

const char *const vn_counter_names[VN_COUNTERS] = {
	[VN_RX_PACKETS] = "rx_packets",
	[VN_RX_BYTES] = "rx_bytes",
	[VN_TX_PACKETS] = "tx_packets",
	[VN_TX_BYTES] = "tx_bytes",
	[VN_RX_MISSED] = "rx_missed",
	[VN_RX_ERRORS] = "rx_errors",
	[VN_RX_OVERSIZE] = "rx_oversize",
	[VN_RX_FILTERED] = "rx_filtered",
	[VN_RX_ABANDONED] = "rx_abandoned",
	[VN_TX_FULL] = "tx_full",
	[VN_TX_LINK_DOWN] = "tx_link_down",
	[VN_TX_OVERSIZE] = "tx_oversize",
	[VN_TX_ERRORS] = "tx_errors",
	[VN_TX_UNREAD] = "tx_unread",
	[VN_PAST_COUNT] = "past_count",
	[VN_REPLAY_OVERSIZE] = "replay_oversize",
	[VN_REPLAY_TRUNCATED] = "replay_truncated",
	[VN_REPLAY_LINK_TYPE] = "replay_link_type",
	[VN_REPLAY_DAMAGED] = "replay_damaged",
	[VN_PUNT_LIMITED] = "punt_limited",
	[VN_PUNT_FULL] = "punt_full",
	[VN_KNI_DOWN] = "kni_down",
	[VN_KNI_ERRORS] = "kni_errors",
	[VN_KNI_OVERFLOW] = "kni_overflow",
	[VN_TX_NO_BUFFER] = "tx_no_buffer",
	[VN_SWITCH_MALFORMED] = "switch_malformed",
	[VN_SWITCH_VLAN] = "switch_vlan",
	[VN_SWITCH_SPOOFED] = "switch_spoofed",
	[VN_SWITCH_REFLECTED] = "switch_reflected",
	[VN_SWITCH_NO_OUTPUT] = "switch_no_output",
	[VN_CAPTURE_FULL] = "capture_full",
};

void
vn_group_add(struct vn_runtime *rt, struct vn_group group)
{
	rt->groups[rt->group_count] = group;
	rt->group_count++;
}

bool
vn_group_is_present(const struct vn_group *group)
{
	return !group->port || group->port->present;
}

static void
read_port(const struct vn_port *port, uint64_t *counts)
{
	for (unsigned int i = 0; i < VN_COUNTERS; i++)
		counts[i] = vn_port_counter(port, i);
	if (port->add_drops)
		port->add_drops(port, counts);
}

static void
read_totals(const struct vn_runtime *rt, struct vn_snapshot *snapshot)
{
	uint64_t started = rt->started, ended = rt->ended;

	*snapshot = (struct vn_snapshot){.group_count = rt->group_count};
	if (started)
		snapshot->time = RTE_MAX(ended ? ended : vn_now(), started) - started;
	for (unsigned int port = 0; port < rt->port_count; port++)
		if (rt->ports[port].present)
			read_port(&rt->ports[port], snapshot->ports[port]);
	for (unsigned int i = 0; i < snapshot->group_count; i++)
		if (vn_group_is_present(&rt->groups[i]))
			rt->groups[i].read(&rt->groups[i], snapshot->groups[i]);
}

static void
subtract(uint64_t *values, const uint64_t *base, unsigned int count)
{
	for (unsigned int i = 0; i < count; i++)
		values[i] -= RTE_MIN(values[i], base[i]);
}

void
vn_snapshot_take(struct vn_runtime *rt, struct vn_snapshot *snapshot)
{
	const struct vn_snapshot *base = &rt->baseline.snapshot;

	pthread_mutex_lock(&rt->baseline.lock);
	read_totals(rt, snapshot);
	subtract(&snapshot->time, &base->time, 1);
	for (unsigned int port = 0; port < rt->port_count; port++)
		subtract(snapshot->ports[port], base->ports[port], VN_COUNTERS);
	for (unsigned int i = 0; i < snapshot->group_count; i++)
		subtract(snapshot->groups[i], base->groups[i], VN_GROUP_SIZE);
	pthread_mutex_unlock(&rt->baseline.lock);
}

void
vn_snapshot_zero(struct vn_runtime *rt)
{
	pthread_mutex_lock(&rt->baseline.lock);
	read_totals(rt, &rt->baseline.snapshot);
	rt->removed = (struct vn_removed){0};
	pthread_mutex_unlock(&rt->baseline.lock);
}

void
vn_snapshot_retire(struct vn_runtime *rt, struct vn_port *port)
{
	struct vn_snapshot *base = &rt->baseline.snapshot, last;
	const size_t index = port - rt->ports;

	pthread_mutex_lock(&rt->baseline.lock);
	vn_snapshot_take(rt, &last);
	rt->removed.ports++;
	for (unsigned int i = 0; i < VN_COUNTERS; i++)
		rt->removed.counts[i] += last.ports[index][i];
	memset(base->ports[index], 0, sizeof(base->ports[index]));
	for (unsigned int i = 0; i < last.group_count; i++)
		if (rt->groups[i].port == port)
			memset(base->groups[i], 0, sizeof(base->groups[i]));
	port->present = false;
	pthread_mutex_unlock(&rt->baseline.lock);
}

uint64_t
vn_snapshot_drops(const struct vn_snapshot *snapshot, unsigned int port)
{
	uint64_t drops = 0;

	for (unsigned int i = VN_FIRST_DROP; i < VN_COUNTERS; i++)
		drops += snapshot->ports[port][i];
	return drops;
}
