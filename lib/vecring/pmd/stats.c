/* SPDX-License-Identifier: BSD-3-Clause */
#include "port.h"

static const struct {
	const char *name;
	enum vecring_source source;
	unsigned int counter;
} xstats[] = {
	{"rx_oversize_drops", VECRING_RX_QUEUES, VECRING_OVERSIZE},
	{"rx_malformed_drops", VECRING_RX_QUEUES, VECRING_MALFORMED},
	{"rx_filtered_drops", VECRING_RX_QUEUES, VECRING_FILTERED},
	{"rx_abandoned_drops", VECRING_LINK, VECRING_RX_ABANDONED},
	{"tx_oversize_drops", VECRING_TX_QUEUES, VECRING_OVERSIZE},
	{"tx_malformed_drops", VECRING_TX_QUEUES, VECRING_MALFORMED},
	{"tx_unread_drops", VECRING_LINK, VECRING_TX_UNREAD},
	{"tx_streamed_packets", VECRING_TX_QUEUES, VECRING_STREAMED},
	{"tx_offloaded_packets", VECRING_TX_QUEUES, VECRING_OFFLOADED},
	{"link_connections", VECRING_LINK, VECRING_CONNECTIONS},
	{"link_peers_refused", VECRING_LINK, VECRING_PEERS_REFUSED},
	{"link_protocol_errors", VECRING_LINK, VECRING_PROTOCOL_ERRORS},
};

static uint64_t
since_reset(const struct vecring_counters *counters, unsigned int counter)
{
	return counters->value[counter] - counters->base[counter];
}

uint64_t
vecring_total(const struct vecring_port *port, enum vecring_source source, unsigned int counter)
{
	uint64_t sum = 0;

	if (source == VECRING_LINK)
		return port->owner.counters[counter] - port->link_counter_base[counter];
	for (unsigned int i = 0; i < port->queue_count; i++)
		sum += since_reset(source == VECRING_RX_QUEUES ? &port->rxq[i].counters
							       : &port->txq[i].counters,
				   counter);
	return sum;
}

#if RTE_VERSION >= RTE_VERSION_NUM(25, 11, 0, 0)
int
vecring_stats_get(struct rte_eth_dev *dev, struct rte_eth_stats *stats,
		  struct eth_queue_stats *queues)
{
#else
int
vecring_stats_get(struct rte_eth_dev *dev, struct rte_eth_stats *stats)
{
	struct rte_eth_stats *queues = stats;
#endif
	const struct vecring_port *port = vecring_port(dev);

	stats->ipackets = vecring_total(port, VECRING_RX_QUEUES, VECRING_PACKETS);
	stats->ibytes = vecring_total(port, VECRING_RX_QUEUES, VECRING_BYTES);
	stats->imissed = vecring_total(port, VECRING_LINK, VECRING_RX_ABANDONED);
	stats->ierrors = vecring_total(port, VECRING_RX_QUEUES, VECRING_OVERSIZE) +
			 vecring_total(port, VECRING_RX_QUEUES, VECRING_MALFORMED);
	stats->rx_nombuf = vecring_total(port, VECRING_RX_QUEUES, VECRING_NO_MBUF);
	stats->opackets = vecring_total(port, VECRING_TX_QUEUES, VECRING_PACKETS);
	stats->obytes = vecring_total(port, VECRING_TX_QUEUES, VECRING_BYTES);
	stats->oerrors = vecring_total(port, VECRING_TX_QUEUES, VECRING_OVERSIZE) +
			 vecring_total(port, VECRING_TX_QUEUES, VECRING_MALFORMED) +
			 vecring_total(port, VECRING_LINK, VECRING_TX_UNREAD);

	for (unsigned int i = 0;
	     queues && i < RTE_MIN(port->queue_count, (unsigned int)RTE_ETHDEV_QUEUE_STAT_CNTRS);
	     i++) {
		const struct vecring_counters *rx = &port->rxq[i].counters;
		const struct vecring_counters *tx = &port->txq[i].counters;

		queues->q_ipackets[i] = since_reset(rx, VECRING_PACKETS);
		queues->q_ibytes[i] = since_reset(rx, VECRING_BYTES);
		queues->q_errors[i] =
			since_reset(rx, VECRING_OVERSIZE) + since_reset(rx, VECRING_MALFORMED);
		queues->q_opackets[i] = since_reset(tx, VECRING_PACKETS);
		queues->q_obytes[i] = since_reset(tx, VECRING_BYTES);
	}
	return 0;
}

static void
reset(struct vecring_counters *counters)
{
	for (unsigned int i = 0; i < VECRING_QUEUE_COUNTERS; i++)
		counters->base[i] = counters->value[i];
}

int
vecring_stats_reset(struct rte_eth_dev *dev)
{
	struct vecring_port *port = vecring_port(dev);

	for (unsigned int i = 0; i < port->queue_count; i++) {
		reset(&port->rxq[i].counters);
		reset(&port->txq[i].counters);
	}
	for (unsigned int i = 0; i < VECRING_LINK_COUNTERS; i++)
		port->link_counter_base[i] = port->owner.counters[i];
	return 0;
}

int
vecring_xstats_get(struct rte_eth_dev *dev, struct rte_eth_xstat *values, unsigned int size)
{
	for (unsigned int i = 0; size >= RTE_DIM(xstats) && i < RTE_DIM(xstats); i++) {
		values[i].id = i;
		values[i].value =
			vecring_total(vecring_port(dev), xstats[i].source, xstats[i].counter);
	}
	return RTE_DIM(xstats);
}

int
vecring_xstats_names(struct rte_eth_dev *dev __rte_unused, struct rte_eth_xstat_name *names,
		     unsigned int size)
{
	for (unsigned int i = 0; names && size >= RTE_DIM(xstats) && i < RTE_DIM(xstats); i++)
		snprintf(names[i].name, sizeof(names[i].name), "%s", xstats[i].name);
	return RTE_DIM(xstats);
}
