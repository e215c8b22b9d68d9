/* SPDX-License-Identifier: BSD-3-Clause */

/* From transmit rings onto the cable. */
#include <stdatomic.h>

#include "model.h"

#define SHORTEST_FRAME 17         /* that it can pad */
#define LARGEST_FRAME (256 << 10) /* before segmentation */
#define MOST_PARTS 40
#define PREAMBLE_AND_GAP 20
#define PREFETCH_AHEAD 8

/* A write-back is late on purpose, which gives a program's mistake the time to show. */
#define HOLD_NS 2000000

struct sending {
	struct nic *nic;
	unsigned int queue;
	uint64_t now, written, frames;
};

static uint8_t *
next_on_cable(const struct sending *sending)
{
	return (uint8_t *)(cable_record(sending->nic->cable, sending->nic->far, sending->written) +
			   1);
}

/* The frame is at next_on_cable(). */
static void
emit(struct sending *sending, uint32_t len)
{
	struct nic *nic = sending->nic;
	uint8_t *frame = next_on_cable(sending);

	if (len < SHORTEST_ON_WIRE && (REG(nic, HLREG0) & HLREG0_TXPADEN)) {
		memset(frame + len, 0, SHORTEST_ON_WIRE - len);
		len = SHORTEST_ON_WIRE;
	}
	sending->frames++;
	count_sent(nic, sending->queue, frame, len);
	*cable_record(nic->cable, nic->far, sending->written) = len;
	if (!nic->far->discards)
		sending->written += cable_record_size(len);
	if (nic->cable->paced)
		nic->wire_free_at += (len + FCS + PREAMBLE_AND_GAP) * 8000.0 / nic->cable->mbps;
}

static const union descriptor *
take(const struct sending *sending, struct ring *ring)
{
	struct slot *slot = &ring->slots[ring->head];
	const union descriptor *ahead =
		&ring->slots[ring_after(ring, ring->head, PREFETCH_AHEAD)].descriptor;

	if (ring->head == ring->tail)
		model_fail("%s: the tail lies within a frame", sending->nic->address);
	if (model.polls && ring_distance(ring, ring->head, ring->tail) > PREFETCH_AHEAD &&
	    (ahead->data.command & TXD_TYPE) != TXD_TYPE_CONTEXT)
		__builtin_prefetch(dma(ahead->data.address, 1));
	slot->sent_at = sending->now;
	ring->head = ring_after(ring, ring->head, 1);
	return &slot->descriptor;
}

/* Copy the parts of the frame that starts with this descriptor. Returns its length. */
static uint32_t
gather(const struct sending *sending, struct ring *ring, const union descriptor *part,
       uint8_t *frame, uint32_t room)
{
	for (uint32_t len = 0, parts = 1;; parts++, part = take(sending, ring)) {
		const uint32_t size = part->data.command & TXD_LENGTH;

		if (size == 0 || len + size > room || parts > MOST_PARTS)
			model_fail("%s: part %u of a frame has %u bytes, after %u",
				   sending->nic->address, parts, size, len);
		memcpy(frame + len, dma(part->data.address, size), size);
		len += size;
		if (part->data.command & TXD_EOP)
			return len;
	}
}

static struct offload
offload_of(const struct ring *ring, const union descriptor *first)
{
	const union descriptor *context = &ring->contexts[TXD_CONTEXT(first->data.options)];

	return (struct offload){
		.l2_len = context->context.lengths >> 9 & 0x7f,
		.l3_len = context->context.lengths & 0x1ff,
		.l4_len = context->context.segments >> 8 & 0xff,
		.segment_size = context->context.segments >> 16,
		.ipv4 = context->context.command & TXD_IPV4,
		.tcp = context->context.command & TXD_TCP,
		.ip_checksum = first->data.options & TXD_IXSM,
		.l4_checksum = first->data.options & TXD_TXSM,
	};
}

static void
check_length(const struct nic *nic, const union descriptor *first, uint32_t len, uint32_t headers)
{
	if (len < SHORTEST_FRAME)
		model_fail("%s: a frame of %u bytes is under the minimum of %d", nic->address, len,
			   SHORTEST_FRAME);
	if (first->data.options >> TXD_PAYLEN_SHIFT != len - headers)
		model_fail("%s: a frame of %u bytes has a PAYLEN of %u", nic->address, len,
			   first->data.options >> TXD_PAYLEN_SHIFT);
}

static void
send_segments(struct sending *sending, struct ring *ring, const union descriptor *first)
{
	static uint8_t large[LARGEST_FRAME];
	const struct offload offload = offload_of(ring, first);
	const uint32_t len = gather(sending, ring, first, large, sizeof(large));

	check_length(sending->nic, first, len, offload.l2_len + offload.l3_len + offload.l4_len);
	for (uint32_t number = 0, size;
	     (size = offload_segment(&offload, large, len, number, next_on_cable(sending)));
	     number++)
		emit(sending, size);
}

static void
send_next(struct sending *sending, struct ring *ring)
{
	const union descriptor *first = take(sending, ring);
	uint8_t *frame = next_on_cable(sending);
	uint32_t len;

	if ((first->data.command & TXD_TYPE) == TXD_TYPE_CONTEXT) {
		ring->contexts[TXD_CONTEXT(first->context.segments)] = *first;
		return;
	}
	if (first->data.command & TXD_VLE)
		model_fail("%s: VLAN insertion is not modelled", sending->nic->address);
	if (first->data.command & TXD_TSE) {
		send_segments(sending, ring, first);
		return;
	}
	len = gather(sending, ring, first, frame, LONGEST_FRAME);
	check_length(sending->nic, first, len, 0);
	if (first->data.options & (TXD_IXSM | TXD_TXSM)) {
		const struct offload offload = offload_of(ring, first);

		offload_checksums(&offload, frame, len);
	}
	emit(sending, len);
}

/* Only a descriptor with the RS bit is written back. That returns all those before it too. */
static void
write_back(const struct nic *nic, struct ring *ring, uint64_t now)
{
	for (uint32_t index = ring->returned; index != ring->head;
	     index = ring_after(ring, index, 1)) {
		const struct slot *slot = &ring->slots[index];
		const uint32_t next = ring_after(ring, index, 1);

		if (!(slot->descriptor.data.command & TXD_RS))
			continue;
		if (!model.polls && now - slot->sent_at < HOLD_NS &&
		    ring_distance(ring, index, ring->tail) < ring->size / 2)
			return;
		for (uint32_t i = ring->returned; !model.polls && i != next;
		     i = ring_after(ring, i, 1))
			ring_check_unchanged(nic, ring, i);
		ring->returned = next;
		__atomic_store_n(&ring->descriptors[index].data.options, TXD_DONE,
				 __ATOMIC_RELEASE);
	}
}

/* With no link, frames stay in their ring. */
static bool
wire_takes_more(const struct sending *sending)
{
	const struct nic *nic = sending->nic;

	return cable_has_link(nic->cable) && nic->wire_free_at <= (double)sending->now &&
	       sending->written - nic->far->taken + 2 * LARGEST_FRAME <= nic->cable->size;
}

unsigned int
tx_run(struct nic *nic, unsigned int budget, uint64_t now)
{
	struct sending sending = {.nic = nic, .now = now, .written = nic->far->written};
	unsigned int count = 0, waiting = 0;

	for (unsigned int i = 0; i < nic->queues; i++) {
		if (nic->tx[i].size > 0)
			ring_take_posted(nic, &nic->tx[i], true);
		if (nic->tx[i].size > 0 && nic->tx[i].head != nic->tx[i].tail)
			waiting |= BIT(i);
	}
	/* The wire makes up for time in which the model did not run, but not for idle time. */
	if (nic->wire_idle)
		nic->wire_free_at = MAX(nic->wire_free_at, (double)now);
	for (; waiting && count < budget && wire_takes_more(&sending); count++) {
		const uint32_t later = waiting & -BIT(nic->next_queue);
		struct ring *ring = &nic->tx[sending.queue = __builtin_ctz(later ?: waiting)];

		nic->next_queue = sending.queue + 1;
		send_next(&sending, ring);
		if (ring->head == ring->tail)
			waiting &= ~BIT(sending.queue);
	}
	nic->wire_idle = !waiting || (count < budget && nic->wire_free_at <= (double)now);
	if (count > 0) {
		atomic_store_explicit(&nic->far->written, sending.written, memory_order_release);
		nic->far->frames += sending.frames;
	}
	for (unsigned int i = 0; i < nic->queues; i++)
		if (nic->tx[i].size > 0)
			write_back(nic, &nic->tx[i], now);
	return count;
}
