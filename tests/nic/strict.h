/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * net_strict: an ethdev for tests that holds a program to the rules of the Intel 82599 and its
 * ixgbe driver. Where the NIC would misbehave in silence, this one does the same or aborts with
 * "net_strict: broken rule".
 *
 *   rx=FILE       frames that arrive, on the queues in turn, once the link is up
 *   tx=FILE       where frames go as they leave the wire
 *   link_ms=N     how long the link takes to come up (default: 100)
 *   missed=N      frames that found the receive ring full
 *   interrupts=0  refuse to start with receive interrupts, as under uio
 *   locked=1      refuse changes of MAC, filter mode and link, as an untrusted VF does
 */
#ifndef STRICT_H
#define STRICT_H

#include <pcap/pcap.h>
#include <pthread.h>

#include <ethdev_driver.h>

#define STRICT_QUEUES 16
#define STRICT_MAX_RING 4096
#define STRICT_OVERHEAD 26 /* header, FCS and two VLAN tags */

struct strict_frame {
	uint8_t *data;
	uint32_t len;
};

struct strict_rxq {
	struct strict *nic;
	struct rte_mempool *pool;
	uint16_t id, size;
	uint32_t buffer; /* what the NIC uses of an mbuf */
	bool drop_en;
	int timer;
	size_t next_frame;
	uint32_t head;
	struct rte_mbuf *ring[STRICT_MAX_RING];
};

struct strict_txq {
	struct strict *nic;
	uint16_t size;
	bool vector;
	uint32_t freed, sent, queued; /* free-running, in the order that a slot passes them */
	struct {
		struct rte_mbuf *mbuf;
		uint32_t checksum;
		uint64_t leaves_at;
	} ring[STRICT_MAX_RING];
};

struct strict {
	pthread_mutex_t lock; /* over the wire, which all queues and the statistics share */
	struct rte_eth_dev *dev;
	uint64_t link_delay, link_up_at, missed;
	bool has_interrupts, locked;
	_Atomic int in_stats, in_interrupts;
	struct rte_eth_stats stats;
	uint64_t queue_drops; /* of queue 0 */

	struct strict_frame *frames;
	size_t frame_count;
	pcap_dumper_t *dumper;
	struct strict_rxq *rxq[STRICT_QUEUES];
	struct strict_txq *txq[STRICT_QUEUES];
};

void strict_require(bool condition, const char *rule);
uint64_t strict_now(void);

uint16_t strict_receive(void *queue, struct rte_mbuf **mbufs, uint16_t wanted);
uint16_t strict_transmit(void *queue, struct rte_mbuf **mbufs, uint16_t count);

/* strict_offload.c */
uint16_t strict_prepare(void *queue, struct rte_mbuf **mbufs, uint16_t count);
void strict_check_offloads(const struct strict *nic, const struct rte_mbuf *mbuf);
void strict_put_on_wire(struct strict *nic, const struct rte_mbuf *mbuf);

/* Put on the wire whatever is due. Call with the lock held. */
void strict_run_wire(struct strict_txq *txq);

#endif
