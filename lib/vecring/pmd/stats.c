/* SPDX-License-Identifier: BSD-3-Clause */
#include "port.h"

enum source {
	RX_QUEUES,
	TX_QUEUES,
	LINK,
};

static const struct {
	const char *name;
	enum source source;
	unsigned int counter;
} xstats[] = {
	{"rx_oversize_drops", RX_QUEUES, VECRING_OVERSIZE},
	{"rx_malformed_drops", RX_QUEUES, VECRING_MALFORMED},
	{"rx_filtered_drops", RX_QUEUES, VECRING_FILTERED},
	{"rx_abandoned_drops", LINK, VECRING_RX_ABANDONED},
	{"tx_oversize_drops", TX_QUEUES, VECRING_OVERSIZE},
	{"tx_malformed_drops", TX_QUEUES, VECRING_MALFORMED},
	{"tx_unread_drops", LINK, VECRING_TX_UNREAD},
	{"tx_streamed_packets", TX_QUEUES, VECRING_STREAMED},
	{"tx_offloaded_packets", TX_QUEUES, VECRING_OFFLOADED},
	{"link_connections", LINK, VECRING_CONNECTIONS},
	{"link_peers_refused", LINK, VECRING_PEERS_REFUSED},
	{"link_protocol_errors", LINK, VECRING_PROTOCOL_ERRORS},
};

static uint64_t
since_reset(const struct vecring_counters *counters, unsigned int counter)
{
	return counters->value[counter] - counters->base[counter];
}

static uint64_t
total(const struct vecring_port *port, enum source source, unsigned int counter)
{
	uint64_t sum = 0;

	if (source == LINK)
		return port->owner.counters[counter] - port->link_counter_base[counter];
	for (unsigned int i = 0; i < VECRING_MAX_QUEUES; i++)
		sum += since_reset(source == RX_QUEUES ? &port->rxq[i].counters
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

	stats->ipackets = total(port, RX_QUEUES, VECRING_PACKETS);
	stats->ibytes = total(port, RX_QUEUES, VECRING_BYTES);
	stats->imissed = total(port, LINK, VECRING_RX_ABANDONED);
	stats->ierrors = total(port, RX_QUEUES, VECRING_OVERSIZE) +
			 total(port, RX_QUEUES, VECRING_MALFORMED);
	stats->rx_nombuf = total(port, RX_QUEUES, VECRING_NO_MBUF);
	stats->opackets = total(port, TX_QUEUES, VECRING_PACKETS);
	stats->obytes = total(port, TX_QUEUES, VECRING_BYTES);
	stats->oerrors = total(port, TX_QUEUES, VECRING_OVERSIZE) +
			 total(port, TX_QUEUES, VECRING_MALFORMED) +
			 total(port, LINK, VECRING_TX_UNREAD);

	for (unsigned int i = 0;
	     queues && i < RTE_MIN(VECRING_MAX_QUEUES, (unsigned int)RTE_ETHDEV_QUEUE_STAT_CNTRS);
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

	for (unsigned int i = 0; i < VECRING_MAX_QUEUES; i++) {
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
		values[i].value = total(vecring_port(dev), xstats[i].source, xstats[i].counter);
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
