/* SPDX-License-Identifier: BSD-3-Clause */

/* Receiving and sending, with the counting done. Each queue belongs to one worker. */
#ifndef VN_QUEUE_H
#define VN_QUEUE_H

#include <stdalign.h>
#include <stdbool.h>

#include <rte_epoll.h>
#include <rte_ethdev.h>

#include "counters.h"
#include "settings.h"

struct vn_queue {
	alignas(RTE_CACHE_LINE_SIZE) uint16_t port_id;
	uint16_t id;
	uint16_t step;                 /* a receive burst is a multiple of this */
	_Atomic uint32_t max_frame;    /* follows the MTU of a kernel interface */
	_Atomic uint32_t max_untagged; /* less than that where the kernel sends */
	const _Atomic bool *stopping;
	struct vn_port *port;
	const struct vn_outbox *next_turn;
	const struct vn_mirror *mirror;              /* NULL unless its frames are mirrored */
	const struct rte_eth_rxtx_callback *limiter; /* of a kernel interface's bursts */

	bool interrupts; /* ethdev's */
	int fd;          /* or another descriptor that signals frames or room, or -1 */
	bool can_wake;   /* one of the two is in its worker's epoll set */
	struct rte_epoll_event event;

	/* Once the program is stopping, a receive queue yields what it held then, and no more. */
	enum {
		VN_FLOWING,
		VN_DRAINING,
		VN_DRAINED
	} state;
	int64_t drain_budget;
	uint64_t drained_bytes;
	uint32_t empty_bursts;

	_Atomic uint64_t counters[VN_COUNTERS];
};

/* mirror.c. The second stands in for rte_eth_tx_burst(), and copies what that takes. */
void vn_mirror_frames(const struct vn_queue *queue, struct rte_mbuf *const *mbufs, uint16_t count);
uint16_t vn_mirror_send(const struct vn_queue *txq, struct rte_mbuf **mbufs, uint16_t count);

uint16_t vn_queue_drain(struct vn_queue *rxq, struct rte_mbuf **mbufs, uint16_t wanted);

static inline bool
vn_fits(const struct vn_queue *queue, const uint8_t *frame, uint32_t len)
{
	return len <= queue->max_untagged ||
	       (len <= queue->max_frame && (frame[12] << 8 | frame[13]) == RTE_ETHER_TYPE_VLAN);
}

/* Free the frames that do not fit, counted in "reason". Returns how many are left. */
uint16_t vn_drop_oversize(struct vn_queue *queue, enum vn_counter reason, struct rte_mbuf **mbufs,
			  uint16_t count);

static inline uint64_t
vn_bytes(struct rte_mbuf *const *mbufs, unsigned int count)
{
	uint64_t bytes = 0;

	for (unsigned int i = 0; i < count; i++)
		bytes += mbufs[i]->pkt_len;
	return bytes;
}

/* The three steps of vn_receive(), for a caller that has more to look at in each frame. */
static inline uint16_t
vn_receive_uncounted(struct vn_queue *rxq, struct rte_mbuf **mbufs, uint16_t wanted)
{
	wanted = RTE_ALIGN_CEIL(wanted, rxq->step);
	if (unlikely(atomic_load_explicit(rxq->stopping, memory_order_relaxed)))
		return vn_queue_drain(rxq, mbufs, wanted);
	return rte_eth_rx_burst(rxq->port_id, rxq->id, mbufs, wanted);
}

struct vn_tally {
	uint64_t bytes;
	uint64_t longest; /* with 32 bits, gcc moves each length to a vector register and back */
};

static inline void
vn_tally_add(struct vn_tally *tally, const struct rte_mbuf *mbuf)
{
	const uint64_t len = mbuf->pkt_len;

	tally->bytes += len;
	tally->longest = RTE_MAX(tally->longest, len);
}

static inline uint16_t
vn_count_received(struct vn_queue *rxq, struct rte_mbuf **mbufs, uint16_t count,
		  struct vn_tally *tally)
{
	/* Some virtual devices ignore the MTU, and would hand on chains that no port agreed to. */
	if (unlikely(tally->longest > rxq->max_frame)) {
		count = vn_drop_oversize(rxq, VN_RX_OVERSIZE, mbufs, count);
		tally->bytes = vn_bytes(mbufs, count);
	}
	vn_count(&rxq->counters[VN_RX_PACKETS], count);
	vn_count(&rxq->counters[VN_RX_BYTES], tally->bytes);
	if (unlikely(rxq->mirror))
		vn_mirror_frames(rxq, mbufs, count);
	return count;
}

/*
 * Receive about "wanted" frames. A NIC may give up to 3 more, since its vector path returns
 * nothing when asked for under 4. "mbufs" must hold VN_MAX_BURST.
 */
static inline uint16_t
vn_receive(struct vn_queue *rxq, struct rte_mbuf **mbufs, uint16_t wanted)
{
	const uint16_t count = vn_receive_uncounted(rxq, mbufs, wanted);
	struct vn_tally tally = {0};

	if (count == 0)
		return 0;
	for (unsigned int i = 0; i < count; i++)
		vn_tally_add(&tally, mbufs[i]);
	return vn_count_received(rxq, mbufs, count, &tally);
}

/* Frames on their way to one transmit queue. What the queue does not take stays here. */
struct vn_outbox {
	uint16_t first, count;
	uint64_t bytes;
	struct rte_mbuf *mbufs[VN_MAX_BURST];
};

/* The outbox was empty, and the caller has put "count" frames in it. */
static inline void
vn_outbox_filled(struct vn_outbox *outbox, uint16_t count)
{
	outbox->first = 0;
	outbox->count = count;
	outbox->bytes = vn_bytes(outbox->mbufs, count);
}

/* Offer the frames, and return how many were taken. */
static inline uint16_t
vn_outbox_send(struct vn_outbox *outbox, struct vn_queue *txq)
{
	struct rte_mbuf **mbufs = outbox->mbufs + outbox->first;
	const uint16_t sent = unlikely(txq->mirror) ? vn_mirror_send(txq, mbufs, outbox->count)
						    : rte_eth_tx_burst(txq->port_id, txq->id, mbufs,
								       outbox->count);

	if (sent == 0)
		return 0;
	outbox->first += sent;
	outbox->count -= sent;

	/* A sent mbuf is no longer ours to read. */
	uint64_t left = vn_bytes(outbox->mbufs + outbox->first, outbox->count);

	vn_count(&txq->counters[VN_TX_PACKETS], sent);
	vn_count(&txq->counters[VN_TX_BYTES], outbox->bytes - left);
	outbox->bytes = left;
	return sent;
}

/* Free the frames, and return how many they were. */
static inline uint16_t
vn_outbox_discard(struct vn_outbox *outbox)
{
	uint16_t count = outbox->count;

	rte_pktmbuf_free_bulk(outbox->mbufs + outbox->first, count);
	outbox->count = 0;
	return count;
}

#endif
