/* SPDX-License-Identifier: BSD-3-Clause */

/* What a port's driver knows: the link's state, and the frames lost where no worker could see. */
#include <unistd.h>

#include "runtime.h"

#define FLUSH_PATIENCE (100 * VN_MS)

static const struct {
	const char *name;
	enum vn_counter counter;
} vecring_drops[] = {
	{"rx_oversize_drops", VN_RX_OVERSIZE}, {"rx_malformed_drops", VN_RX_ERRORS},
	{"rx_filtered_drops", VN_RX_FILTERED}, {"rx_abandoned_drops", VN_RX_ABANDONED},
	{"tx_oversize_drops", VN_TX_ERRORS},   {"tx_malformed_drops", VN_TX_ERRORS},
	{"tx_unread_drops", VN_TX_UNREAD},
};

bool
vn_port_update_link(struct vn_port *port)
{
	struct rte_eth_link link = {0};

	/* Its interface's chore keeps that. */
	if (port->kind == VN_PORT_HOST)
		return false;
	/* The waiting query can take 9 s on an 82599. */
	if (rte_eth_link_get_nowait(port->id, &link) < 0)
		return false;
	if (port->kind == VN_PORT_KERNEL)
		link.link_status = vn_kernel_port_has_carrier(port);
	port->link_mbps = link.link_speed == RTE_ETH_SPEED_NUM_UNKNOWN ? 0 : link.link_speed;
	return atomic_exchange(&port->link_up, link.link_status) != link.link_status;
}

/* 0 if the driver has no such counter. */
static uint64_t
read_xstat(const struct vn_port *port, const char *name)
{
	uint64_t id, value;

	if (rte_eth_xstats_get_id_by_name(port->id, name, &id) < 0 ||
	    rte_eth_xstats_get_by_id(port->id, &id, &value, 1) != 1)
		return 0;
	return value;
}

static void
read_vecring(struct vn_port *port)
{
	uint64_t drops[VN_COUNTERS] = {0};

	for (size_t i = 0; i < RTE_DIM(vecring_drops); i++)
		drops[vecring_drops[i].counter] += read_xstat(port, vecring_drops[i].name);
	for (unsigned int i = VN_FIRST_DROP; i < VN_COUNTERS; i++)
		port->driver_counters[i] = drops[i];
}

/* With rx_drop_en, an 82599 counts a full ring by queue, and not in imissed. */
static uint64_t
read_queue_drops(const struct vn_port *port)
{
	uint64_t sum = 0;

	for (unsigned int i = 0; i < port->queues; i++) {
		char name[RTE_ETH_XSTATS_NAME_SIZE];

		snprintf(name, sizeof(name), "rx_q%u_errors", i);
		sum += read_xstat(port, name);
	}
	return sum;
}

static void
read_stats(struct vn_port *port, struct rte_eth_stats *stats)
{
	if (rte_eth_stats_get(port->id, stats) < 0)
		return;
	if (vn_port_drops_by_queue(port))
		stats->imissed += read_queue_drops(port);
	if (port->kind == VN_PORT_KERNEL)
		stats->imissed += port->kernel_drops += vn_kernel_port_new_drops(port);
	port->driver_counters[VN_RX_MISSED] = stats->imissed;
	port->driver_counters[VN_RX_ERRORS] = stats->ierrors;
	port->driver_counters[VN_TX_ERRORS] = stats->oerrors;
}

void
vn_port_update_counters(struct vn_port *port)
{
	struct rte_eth_stats stats;

	if (port->kind == VN_PORT_VECRING)
		read_vecring(port);
	else if (port->kind != VN_PORT_HOST)
		read_stats(port, &stats);
}

static uint64_t
shortfall(uint64_t expected, uint64_t found)
{
	return expected > found ? expected - found : 0;
}

/* memif's counts vanish with its peer, and some drivers have none. Neither holds frames back. */
static bool
counts_can_be_compared(const struct vn_port *port)
{
	struct rte_eth_dev_info info;
	struct rte_eth_stats stats;

	return rte_eth_stats_get(port->id, &stats) == 0 &&
	       rte_eth_dev_info_get(port->id, &info) == 0 &&
	       strcmp(info.driver_name, "net_memif") != 0;
}

/* Stopping a NIC throws away what its rings hold: let it finish sending, and count the rest. */
void
vn_port_final_counters(struct vn_port *port)
{
	uint64_t accepted = vn_port_counter(port, VN_TX_PACKETS), unsent = UINT64_MAX;
	uint64_t progressed = 0;
	struct rte_eth_stats stats = {0};

	if (port->kind == VN_PORT_VECRING || !counts_can_be_compared(port))
		return;
	for (;;) {
		read_stats(port, &stats);

		uint64_t left = shortfall(accepted, stats.opackets + stats.oerrors);

		if (left < unsent)
			progressed = vn_now();
		unsent = left;
		if (unsent == 0 || vn_now() - progressed > FLUSH_PATIENCE)
			break;
		usleep(1000);
	}
	port->driver_counters[VN_TX_UNREAD] = unsent;
	port->driver_counters[VN_RX_ABANDONED] =
		shortfall(stats.ipackets, vn_port_counter(port, VN_RX_PACKETS) +
						  vn_port_counter(port, VN_RX_OVERSIZE));
}

uint64_t
vn_port_counter(const struct vn_port *port, enum vn_counter counter)
{
	uint64_t sum = port->driver_counters[counter];

	for (unsigned int i = 0; i < port->queues; i++)
		sum += port->rxq[i].counters[counter] + port->txq[i].counters[counter];
	return sum;
}
