/* SPDX-License-Identifier: BSD-3-Clause */

/* Which destination addresses a port accepts. */
#include "port.h"

static uint64_t
address_word(const struct rte_ether_addr *address)
{
	uint64_t word = 0;

	memcpy(&word, address, sizeof(*address));
	/* The marker keeps the all-zero address from matching a free slot. */
	return word | 1ULL << 63;
}

static bool
contains(const _Atomic uint64_t *words, uint32_t count, uint64_t word)
{
	for (uint32_t i = 0; i < count; i++)
		if (atomic_load_explicit(&words[i], memory_order_relaxed) == word)
			return true;
	return false;
}

static bool
accepts(const struct vecring_port *port, const struct rte_ether_addr *destination)
{
	uint64_t word = address_word(destination);

	if (contains(port->unicast, VECRING_MAX_MACS, word))
		return true;
	return rte_is_multicast_ether_addr(destination) &&
	       (port->all_multicast || rte_is_broadcast_ether_addr(destination) ||
		contains(port->multicast, port->multicast_count, word));
}

/* This looks at our copy of a frame, which the peer can no longer change. */
uint16_t
vecring_filter(struct vecring_rxq *rxq, struct rte_mbuf **mbufs, uint16_t count, uint64_t *bytes)
{
	uint16_t kept = 0;

	for (uint16_t i = 0; i < count; i++) {
		struct rte_mbuf *mbuf = mbufs[i];

		if (accepts(rxq->port, rte_pktmbuf_mtod(mbuf, const struct rte_ether_addr *))) {
			mbufs[kept++] = mbuf;
		} else {
			*bytes -= mbuf->pkt_len;
			rte_pktmbuf_free(mbuf);
		}
	}
	vecring_count(&rxq->counters, VECRING_FILTERED, count - kept);
	return kept;
}

int
vecring_promiscuous_enable(struct rte_eth_dev *dev)
{
	vecring_port(dev)->promiscuous = true;
	return 0;
}

int
vecring_promiscuous_disable(struct rte_eth_dev *dev)
{
	vecring_port(dev)->promiscuous = false;
	return 0;
}

int
vecring_allmulticast_enable(struct rte_eth_dev *dev)
{
	vecring_port(dev)->all_multicast = true;
	return 0;
}

int
vecring_allmulticast_disable(struct rte_eth_dev *dev)
{
	vecring_port(dev)->all_multicast = false;
	return 0;
}

int
vecring_mac_add(struct rte_eth_dev *dev, struct rte_ether_addr *address, uint32_t index,
		uint32_t pool __rte_unused)
{
	vecring_port(dev)->unicast[index] = address_word(address);
	return 0;
}

int
vecring_mac_set(struct rte_eth_dev *dev, struct rte_ether_addr *address)
{
	return vecring_mac_add(dev, address, 0, 0);
}

void
vecring_mac_remove(struct rte_eth_dev *dev, uint32_t index)
{
	vecring_port(dev)->unicast[index] = 0;
}

int
vecring_multicast_set(struct rte_eth_dev *dev, struct rte_ether_addr *addresses, uint32_t count)
{
	struct vecring_port *port = vecring_port(dev);

	if (count > VECRING_MAX_MULTICAST)
		return -ENOSPC;
	for (uint32_t i = 0; i < count; i++)
		port->multicast[i] = address_word(&addresses[i]);
	port->multicast_count = count;
	return 0;
}
