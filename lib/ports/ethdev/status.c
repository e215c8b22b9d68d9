/* SPDX-License-Identifier: BSD-3-Clause */

/* What a driver knows: the carrier, and the frames that were lost where no worker could see. */
#include <unistd.h>

#include "ethdev.h"

#define FLUSH_TIMEOUT (100 * VN_MS)
#define NO_XSTAT UINT64_MAX

/* The waiting query can take 9 s on an 82599. */
struct rte_eth_link
vn_ethdev_link(const struct vn_port *port)
{
	struct rte_eth_link link;

	return rte_eth_link_get_nowait(vn_ethdev(port)->id, &link) < 0 ? (struct rte_eth_link){0}
								       : link;
}

void
vn_ethdev_poll_carrier(struct vn_port *port)
{
	const struct rte_eth_link link = vn_ethdev_link(port);

	port->mbps = link.link_speed == RTE_ETH_SPEED_NUM_UNKNOWN ? 0 : link.link_speed;
	port->carrier = link.link_status && !vn_ethdev(port)->needs_reset;
}

void
vn_ethdev_read_xstats(struct vn_port *port, const char *const *names, uint64_t *values,
		      unsigned int count)
{
	struct vn_ethdev *ethdev = vn_ethdev(port);
	uint64_t *ids = ethdev->xstat_ids, known[VN_MAX_XSTATS], found[VN_MAX_XSTATS];
	unsigned int asked = 0, got = 0;

	for (unsigned int i = 0; i < count; i++) {
		if (!ethdev->has_xstat_ids &&
		    rte_eth_xstats_get_id_by_name(ethdev->id, names[i], &ids[i]) < 0)
			ids[i] = NO_XSTAT;
		if (ids[i] != NO_XSTAT)
			known[asked++] = ids[i];
	}
	ethdev->has_xstat_ids = true;

	/* In one call, since each has a NIC's driver read all its registers. */
	const bool read = asked > 0 &&
			  rte_eth_xstats_get_by_id(ethdev->id, known, found, asked) == (int)asked;

	for (unsigned int i = 0; i < count; i++)
		values[i] = read && ids[i] != NO_XSTAT ? found[got++] : 0;
}

static uint64_t
shortfall(uint64_t expected, uint64_t found)
{
	return expected > found ? expected - found : 0;
}

static uint64_t
sum_of(const uint64_t *values, unsigned int count)
{
	uint64_t sum = 0;

	while (count > 0)
		sum += values[--count];
	return sum;
}

/* Sort out what a NIC's basic statistics lump together, or leave out. */
static void
add_extended(struct vn_port *port, struct vn_device_counts *counts)
{
	enum {
		OVERSIZE,
		TOTAL,
		BY_SIZE,
		BY_QUEUE = BY_SIZE + 6
	};
	const struct vn_ethdev *ethdev = vn_ethdev(port);
	const bool as_82599 = ethdev->driver->counts_as_82599;
	const bool filters = as_82599 && rte_eth_promiscuous_get(ethdev->id) == 0;
	const unsigned int queues = as_82599 && vn_ethdev_spreads(port) ? port->rx_queues : 0;
	char text[VN_MAX_QUEUES][sizeof("rx_q4294967295_errors")];
	const char *names[VN_MAX_XSTATS] = {
		"rx_oversize_errors",          "rx_total_packets",
		"rx_size_64_packets",          "rx_size_65_to_127_packets",
		"rx_size_128_to_255_packets",  "rx_size_256_to_511_packets",
		"rx_size_512_to_1023_packets", "rx_size_1024_to_max_packets"};
	uint64_t values[VN_MAX_XSTATS];
	struct rte_eth_stats later;

	if (!port->type->traits.on_a_wire || (queues == 0 && !filters && counts->rx_errors == 0))
		return;
	for (unsigned int i = 0; i < queues; i++) {
		sprintf(text[i], "rx_q%u_errors", i);
		names[BY_QUEUE + i] = text[i];
	}
	vn_ethdev_read_xstats(port, names, values, BY_QUEUE + queues);
	counts->oversize = values[OVERSIZE];
	counts->rx_errors = shortfall(counts->rx_errors, counts->oversize);
	counts->missed += sum_of(values + BY_QUEUE, queues);
	/*
	 * The total is of all frames on the wire, and the sizes are of those that passed the
	 * filters. Errors are read again, after the total, so that a new one cannot pass for a
	 * filtered frame.
	 */
	if (filters && rte_eth_stats_get(ethdev->id, &later) == 0)
		counts->filtered =
			shortfall(values[TOTAL],
				  sum_of(values + BY_SIZE, BY_QUEUE - BY_SIZE) + later.ierrors);
}

/* As the driver has them now. */
static bool
read_counts(struct vn_port *port, struct vn_device_counts *counts)
{
	struct rte_eth_stats stats;

	if (rte_eth_stats_get(vn_ethdev(port)->id, &stats) < 0)
		return false;
	*counts = (struct vn_device_counts){
		.received = stats.ipackets,
		.sent = stats.opackets,
		.missed = stats.imissed,
		.rx_errors = stats.ierrors,
		.tx_errors = stats.oerrors,
	};
	add_extended(port, counts);
	return true;
}

static bool
update_counts(struct vn_port *port)
{
	struct vn_ethdev *ethdev = vn_ethdev(port);
	const struct vn_device_counts *carried = &ethdev->carried;
	struct vn_device_counts *all = &ethdev->counts, now;

	if (!read_counts(port, &now))
		return false;
	all->received = carried->received + now.received;
	all->sent = carried->sent + now.sent;
	all->missed = carried->missed + now.missed;
	all->oversize = carried->oversize + now.oversize;
	/* These two are differences of counts read at different moments, and can seem to fall. */
	all->filtered = RTE_MAX(all->filtered, carried->filtered + now.filtered);
	all->rx_errors = RTE_MAX(all->rx_errors, carried->rx_errors + now.rx_errors);
	all->tx_errors = carried->tx_errors + now.tx_errors;

	ethdev->counters[vn_rx_missed] = all->missed;
	if (port->type->traits.on_a_wire) {
		ethdev->counters[vn_rx_oversize] = all->oversize;
		ethdev->counters[vn_rx_filtered] = all->filtered;
	}
	ethdev->counters[vn_rx_errors] = all->rx_errors;
	ethdev->counters[vn_tx_errors] = all->tx_errors;
	return true;
}

/* Some drivers count from 0 again after a restart. */
void
vn_ethdev_carry_counters(struct vn_port *port)
{
	struct vn_ethdev *ethdev = vn_ethdev(port);
	const struct vn_device_counts *all = &ethdev->counts;
	struct vn_device_counts now;

	if (read_counts(port, &now) && (ethdev->carried.received + now.received < all->received ||
					ethdev->carried.sent + now.sent < all->sent))
		ethdev->carried = *all;
}

void
vn_ethdev_poll_counters(struct vn_port *port)
{
	if (vn_ethdev(port)->running)
		update_counts(port);
}

uint64_t
vn_ethdev_counter(const struct vn_port *port, vn_counter_t counter)
{
	const struct vn_ethdev *ethdev = vn_ethdev(port);
	uint64_t sum = ethdev ? ethdev->counters[counter] : 0;

	for (unsigned int i = 0; ethdev && counter == VN_TX_BYTES && i < port->queues; i++)
		sum += ethdev->queues[i].padding;
	return sum;
}

/* Stopping a NIC throws away what its rings hold: let it finish sending, and count the rest. */
void
vn_ethdev_final_counters(struct vn_port *port)
{
	struct vn_ethdev *ethdev = vn_ethdev(port);
	const struct vn_device_counts *all = &ethdev->counts;
	const uint64_t accepted = vn_port_counter(port, VN_TX_PACKETS);
	uint64_t unsent = UINT64_MAX, progressed = 0;

	/* A driver that has no counts holds no frames back either. */
	if (ethdev->loses_counts || !update_counts(port))
		return;
	for (;;) {
		const uint64_t left = shortfall(accepted, all->sent + all->tx_errors);

		if (left < unsent)
			progressed = vn_now();
		unsent = left;
		if (unsent <= ethdev->counters[vn_tx_unread] ||
		    vn_now() - progressed > FLUSH_TIMEOUT)
			break;
		usleep(1000);
		update_counts(port);
	}
	ethdev->counters[vn_tx_unread] = RTE_MAX(unsent, (uint64_t)ethdev->counters[vn_tx_unread]);
	ethdev->counters[vn_rx_abandoned] = shortfall(
		all->received + all->oversize,
		vn_port_counter(port, VN_RX_PACKETS) + vn_port_counter(port, vn_rx_oversize));
}
