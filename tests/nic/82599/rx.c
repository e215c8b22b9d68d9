/* SPDX-License-Identifier: BSD-3-Clause */

/* From the cable into receive rings. */
#include <stdatomic.h>

#include "model.h"

/* Frames that wait for a ring stay in the cable, up to the size of the NIC's packet buffer. */
#define PACKET_BUFFER (512 << 10)
#define PREFETCH_AHEAD 8

/* With the FCS. The NIC allows for one 802.1Q tag, and knows no other kind. */
static uint32_t
frame_limit(const struct nic *nic, const uint8_t *frame)
{
	const bool jumbo = REG(nic, HLREG0) & HLREG0_JUMBOEN;

	return (jumbo ? REG(nic, MAXFRS) >> MAXFRS_SHIFT : STANDARD_FRAME) +
	       (get16(frame + 12) == 0x8100 ? TAG : 0);
}

static void
store(struct nic *nic, struct class class, uint32_t buffer_size, const uint8_t *frame, uint32_t len)
{
	struct ring *ring = &nic->rx[class.queue];

	for (uint32_t done = 0; done < len;) {
		const uint32_t index = ring->head, part = MIN(len - done, buffer_size);
		const uint32_t ahead = ring_after(ring, index, PREFETCH_AHEAD);
		struct slot *slot = &ring->slots[index];

		if (!model.polls)
			ring_check_unchanged(nic, ring, index);
		else if (ring_distance(ring, index, ring->tail) > PREFETCH_AHEAD)
			__builtin_prefetch(dma(ring->slots[ahead].descriptor.data.address, 1), 1);
		memcpy(dma(slot->descriptor.data.address, buffer_size), frame + done, part);
		done += part;
		slot->descriptor.words[0] = class.type;
		slot->descriptor.words[1] = (uint64_t)part << 32 | RXD_DONE |
					    (done == len ? RXD_EOP | class.status : 0);
		ring->head = ring_after(ring, index, 1);
	}
}

/* The NIC writes descriptors back in batches, after their frames. */
static void
write_back(struct ring *ring)
{
	for (; ring->returned != ring->head; ring->returned = ring_after(ring, ring->returned, 1)) {
		const uint64_t *words = ring->slots[ring->returned].descriptor.words;
		union descriptor *descriptor = &ring->descriptors[ring->returned];

		descriptor->words[0] = words[0];
		__atomic_store_n(&descriptor->words[1], words[1], __ATOMIC_RELEASE);
	}
}

/* Returns false if the frame must wait. "backlog" is the bytes that wait, this one's included. */
static bool
deliver(struct nic *nic, const uint8_t *frame, uint32_t len, uint64_t backlog, uint32_t *woken)
{
	const struct class class = classify(nic, frame, len);
	const struct ring *ring = &nic->rx[class.queue];
	const uint32_t control = REG(nic, SRRCTL(class.queue)), size = (control & SRRCTL_KIB) << 10;
	const uint32_t kept = len + (REG(nic, HLREG0) & HLREG0_RXCRCSTRP ? 0 : FCS);

	if (ring->size == 0)
		return true;
	if (ring_distance(ring, ring->head, ring->tail) * size >= kept) {
		/* A cable carries no FCS, so one that is kept has any value. */
		store(nic, class, size, frame, kept);
		count_received(nic, class.queue, kept);
		if (class.status & (RXD_IP_ERROR | RXD_L4_ERROR))
			count_frame(nic, XEC);
		*woken |= BIT(class.queue);
		return true;
	}
	if (nic->cable->lossless || (!(control & SRRCTL_DROP_EN) && backlog <= PACKET_BUFFER))
		return false;
	if (control & SRRCTL_DROP_EN)
		count_ring_full(nic, class.queue);
	else
		count_frame(nic, MPC);
	return true;
}

static bool
receive(struct nic *nic, const uint8_t *frame, uint32_t len, uint64_t backlog, uint32_t *woken)
{
	if (!(REG(nic, RXCTRL) & RXCTRL_RXEN))
		return true;
	if (len < SHORTEST_ON_WIRE)
		count_frame(nic, RUC);
	else if (len + FCS > frame_limit(nic, frame))
		count_frame(nic, ROC);
	else if (filter_passes(nic, frame)) {
		if (!deliver(nic, frame, len, backlog, woken))
			return false;
		count_wanted(nic, frame, len);
	}
	count_frame(nic, TPR);
	count_bytes(nic, TOR, len + FCS);
	return true;
}

unsigned int
rx_run(struct nic *nic, unsigned int budget)
{
	struct end *end = nic->near;
	const uint64_t written = end->written;
	uint64_t taken = end->taken;
	unsigned int count = 0;
	uint32_t woken = 0;

	for (unsigned int i = 0; i < nic->queues; i++)
		if (nic->rx[i].size > 0)
			ring_take_posted(nic, &nic->rx[i], false);
	if (!end->on)
		return 0;
	if (taken == written && end->repeats)
		taken = 0;
	for (; count < budget && taken != written; count++) {
		const uint64_t *record = cable_record(nic->cable, end, taken);

		if (!receive(nic, (const uint8_t *)(record + 1), *record, written - taken, &woken))
			break;
		taken += cable_record_size(*record);
	}
	for (; woken; woken &= woken - 1) {
		write_back(&nic->rx[__builtin_ctz(woken)]);
		interrupt_for_queue(nic, __builtin_ctz(woken));
	}
	atomic_store_explicit(&end->taken, taken, memory_order_release);
	return count;
}
