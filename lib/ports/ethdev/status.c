/* SPDX-License-Identifier: BSD-3-Clause */

/* What a driver knows: the carrier, and the frames that were lost where no worker could see. */
#include <unistd.h>

#include "ethdev.h"

#define FLUSH_TIMEOUT (100 * VN_MS)
#define NO_XSTAT UINT64_MAX

void
vn_ethdev_poll_carrier(struct vn_port *port)
{
	struct rte_eth_link link = {0};

	/* The waiting query can take 9 s on an 82599. */
	if (rte_eth_link_get_nowait(vn_ethdev(port)->id, &link) < 0)
		return;
	port->mbps = link.link_speed == RTE_ETH_SPEED_NUM_UNKNOWN ? 0 : link.link_speed;
	port->carrier = link.link_status;
}

void
vn_ethdev_read_xstats(struct vn_port *port, const char *const *names, uint64_t *values,
		      unsigned int count)
{
	struct vn_ethdev *ethdev = vn_ethdev(port);
	uint64_t *ids = ethdev->xstat_ids;

	for (unsigned int i = 0; i < count; i++) {
		if (!ethdev->has_xstat_ids &&
		    rte_eth_xstats_get_id_by_name(ethdev->id, names[i], &ids[i]) < 0)
			ids[i] = NO_XSTAT;
		if (ids[i] == NO_XSTAT ||
		    rte_eth_xstats_get_by_id(ethdev->id, &ids[i], &values[i], 1) != 1)
			values[i] = 0;
	}
	ethdev->has_xstat_ids = true;
}

/* With rx_drop_en, an 82599 counts a full ring by queue, and not in imissed. */
static uint64_t
read_queue_drops(struct vn_port *port)
{
	char text[VN_MAX_QUEUES][sizeof("rx_q4294967295_errors")];
	const char *names[VN_MAX_QUEUES] = {0};
	uint64_t values[VN_MAX_QUEUES], sum = 0;
	const unsigned int count = port->rx_queues;

	for (unsigned int i = 0; i < count; i++) {
		sprintf(text[i], "rx_q%u_errors", i);
		names[i] = text[i];
	}
	vn_ethdev_read_xstats(port, names, values, count);
	for (unsigned int i = 0; i < count; i++)
		sum += values[i];
	return sum;
}

static bool
read_stats(struct vn_port *port, struct rte_eth_stats *stats)
{
	struct vn_ethdev *ethdev = vn_ethdev(port);

	if (rte_eth_stats_get(ethdev->id, stats) < 0)
		return false;
	if (ethdev->conf.rxmode.mq_mode == RTE_ETH_MQ_RX_RSS)
		stats->imissed += read_queue_drops(port);
	ethdev->counters[vn_rx_missed] = stats->imissed + ethdev->missed_before;
	ethdev->counters[vn_rx_errors] = stats->ierrors;
	ethdev->counters[vn_tx_errors] = stats->oerrors;
	return true;
}

void
vn_ethdev_poll_counters(struct vn_port *port)
{
	read_stats(port, &(struct rte_eth_stats){0});
}

void
vn_ethdev_poll(struct vn_port *port)
{
	vn_ethdev_poll_carrier(port);
	vn_ethdev_poll_counters(port);
}

uint64_t
vn_ethdev_counter(const struct vn_port *port, vn_counter_t counter)
{
	return vn_ethdev(port) ? vn_ethdev(port)->counters[counter] : 0;
}

static uint64_t
shortfall(uint64_t expected, uint64_t found)
{
	return expected > found ? expected - found : 0;
}

/* Stopping a NIC throws away what its rings hold: let it finish sending, and count the rest. */
void
vn_ethdev_final_counters(struct vn_port *port)
{
	struct vn_ethdev *ethdev = vn_ethdev(port);
	const uint64_t accepted = vn_port_counter(port, VN_TX_PACKETS);
	uint64_t unsent = UINT64_MAX, progressed = 0;
	struct rte_eth_stats stats;

	/* A driver that has no counts holds no frames back either. */
	if (ethdev->loses_counts || !read_stats(port, &stats))
		return;
	for (;;) {
		const uint64_t left = shortfall(accepted, stats.opackets + stats.oerrors);

		if (left < unsent)
			progressed = vn_now();
		unsent = left;
		if (unsent == 0 || vn_now() - progressed > FLUSH_TIMEOUT)
			break;
		usleep(1000);
		read_stats(port, &stats);
	}
	ethdev->counters[vn_tx_unread] = unsent;
	ethdev->counters[vn_rx_abandoned] =
		shortfall(stats.ipackets, vn_port_counter(port, VN_RX_PACKETS) +
						  vn_port_counter(port, vn_rx_oversize));
}
