/* SPDX-License-Identifier: BSD-3-Clause */
#include <rte_hash_crc.h>

#include "strict.h"

#define VECTOR_BURST 32
#define WIRE_DELAY 2000000 /* from taking a frame to reading its bytes, in nanoseconds */

static bool
is_wanted(const struct strict *nic, const struct strict_frame *frame)
{
	const struct rte_ether_addr *destination = (const void *)frame->data;

	return nic->dev->data->promiscuous || rte_is_broadcast_ether_addr(destination) ||
	       rte_is_same_ether_addr(destination, nic->dev->data->mac_addrs);
}

/* Frames longer than a buffer become chains, whether or not the program asked for them. */
static struct rte_mbuf *
deliver(struct strict_rxq *rxq, const struct strict_frame *frame)
{
	struct rte_mbuf *head = NULL;

	for (uint32_t done = 0; done < frame->len;) {
		struct rte_mbuf **slot = &rxq->ring[rxq->head++ % rxq->size], *mbuf = *slot;
		uint32_t part = RTE_MIN(frame->len - done, rxq->buffer);

		*slot = rte_pktmbuf_alloc(rxq->pool);
		strict_require(*slot, "the pool must be able to refill the receive ring");
		memcpy(rte_pktmbuf_mtod(mbuf, void *), frame->data + done, part);
		mbuf->pkt_len = mbuf->data_len = part;
		mbuf->port = rxq->nic->dev->data->port_id;
		if (head)
			rte_pktmbuf_chain(head, mbuf);
		else
			head = mbuf;
		done += part;
	}
	return head;
}

uint16_t
strict_receive(void *queue, struct rte_mbuf **mbufs, uint16_t wanted)
{
	struct strict_rxq *rxq = queue;
	struct strict *nic = rxq->nic;
	const struct rte_eth_dev_data *data = nic->dev->data;
	/* Without RSS, everything goes to queue 0. */
	size_t spread = data->dev_conf.rxmode.mq_mode == RTE_ETH_MQ_RX_RSS ? data->nb_rx_queues : 1;
	uint16_t count = 0;

	wanted = RTE_ALIGN_FLOOR(RTE_MIN(wanted, VECTOR_BURST), 4);
	if (strict_now() < nic->link_up_at || rxq->id >= spread)
		return 0;
	pthread_mutex_lock(&nic->lock);
	for (; count < wanted && rxq->next_frame < nic->frame_count; rxq->next_frame += spread) {
		const struct strict_frame *frame = &nic->frames[rxq->next_frame];

		if (frame->len + RTE_ETHER_CRC_LEN > data->mtu + (uint32_t)STRICT_OVERHEAD) {
			nic->stats.ierrors++;
		} else if (is_wanted(nic, frame)) {
			mbufs[count++] = deliver(rxq, frame);
			nic->stats.ipackets++;
			nic->stats.ibytes += frame->len;
		}
	}
	pthread_mutex_unlock(&nic->lock);
	return count;
}

static uint32_t
checksum(const struct rte_mbuf *mbuf)
{
	uint32_t sum = 0;

	for (; mbuf; mbuf = mbuf->next)
		for (uint16_t i = 0; i < mbuf->data_len; i++) /* a tagged frame is not aligned */
			sum = rte_hash_crc_1byte(rte_pktmbuf_mtod(mbuf, const uint8_t *)[i], sum);
	return sum;
}

void
strict_run_wire(struct strict_txq *txq)
{
	uint64_t now = strict_now();

	for (; txq->sent != txq->queued; txq->sent++) {
		if (txq->ring[txq->sent % txq->size].leaves_at > now)
			break;
		strict_put_on_wire(txq->nic, txq->ring[txq->sent % txq->size].mbuf);
	}
}

/* Sent mbufs come back only when the ring is nearly full. */
static void
release(struct strict_txq *txq)
{
	if (txq->size - (txq->queued - txq->freed) > VECTOR_BURST ||
	    txq->sent - txq->freed < VECTOR_BURST)
		return;
	for (int i = 0; i < VECTOR_BURST; i++, txq->freed++) {
		struct rte_mbuf *mbuf = txq->ring[txq->freed % txq->size].mbuf;

		strict_require(checksum(mbuf) == txq->ring[txq->freed % txq->size].checksum,
			       "an mbuf must not change while the NIC holds it");
		rte_pktmbuf_free(mbuf);
	}
}

uint16_t
strict_transmit(void *queue, struct rte_mbuf **mbufs, uint16_t count)
{
	struct strict_txq *txq = queue;
	struct strict *nic = txq->nic;
	const uint64_t offloads = nic->dev->data->dev_conf.txmode.offloads;
	uint16_t taken = 0;

	/* With no link, nothing leaves the ring. */
	uint64_t leaves_at = RTE_MAX(strict_now(), nic->link_up_at) + WIRE_DELAY;

	pthread_mutex_lock(&nic->lock);
	strict_run_wire(txq);
	release(txq);
	for (; taken < count && txq->queued - txq->freed < txq->size - 1U; taken++) {
		struct rte_mbuf *mbuf = mbufs[taken];
		unsigned int slot = txq->queued++ % txq->size;

		strict_require(mbuf->nb_segs == 1 || (offloads & RTE_ETH_TX_OFFLOAD_MULTI_SEGS),
			       "a chain needs the MULTI_SEGS offload");
		strict_require(mbuf->nb_segs <= 40, "a chain has at most 40 segments");
		strict_require(!txq->vector || !(mbuf->ol_flags & RTE_MBUF_F_TX_OFFLOAD_MASK),
			       "the vector path does no offloads");
		strict_check_offloads(nic, mbuf);
		txq->ring[slot].mbuf = mbuf;
		txq->ring[slot].checksum = checksum(mbuf);
		txq->ring[slot].leaves_at = leaves_at;
	}
	pthread_mutex_unlock(&nic->lock);
	return taken;
}
