/* SPDX-License-Identifier: BSD-3-Clause */

/* Descriptor rings, and the check that the driver leaves alone what it has handed over. */
#include <zlib.h>

#include "model.h"

/* A program that still uses a receive buffer is all but sure to write its first bytes. */
#define WATCHED_TO_RECEIVE 64

void
ring_control(struct nic *nic, struct ring *ring)
{
	const uint32_t length = REG(nic, ring->block + QUEUE_LENGTH);

	if (!(REG(nic, ring->block + QUEUE_CONTROL) & QUEUE_ENABLE)) {
		ring->size = 0;
		return;
	}
	if (ring->size > 0)
		return;
	if (length == 0 || length % 128 != 0 || length > MAX_RING * sizeof(union descriptor))
		model_fail("%s: a ring of %u bytes", nic->address, length);
	ring->size = length / sizeof(union descriptor);
	ring->returned = ring->head = ring->tail = 0;
	nic->queues = MAX(nic->queues, ring->block % 0x1000 / QUEUE_BLOCK + 1);
}

static uint32_t
crc_of_buffer(const struct slot *slot)
{
	return slot->watched
		       ? crc32(0, dma(slot->descriptor.data.address, slot->watched), slot->watched)
		       : 0;
}

static void
watch(struct slot *slot, bool transmits)
{
	const uint32_t command = slot->descriptor.data.command;

	if (transmits)
		slot->watched = (command & TXD_TYPE) == TXD_TYPE_CONTEXT ? 0 : command & TXD_LENGTH;
	else
		slot->watched = WATCHED_TO_RECEIVE;
	slot->crc = crc_of_buffer(slot);
}

/* Take over the descriptors up to the tail register. */
void
ring_take_posted(struct nic *nic, struct ring *ring, bool transmits)
{
	const uint32_t tail =
		__atomic_load_n(&REG(nic, ring->block + QUEUE_TAIL), __ATOMIC_ACQUIRE);
	uint64_t base;

	memcpy(&base, &REG(nic, ring->block + QUEUE_BASE), sizeof(base));
	ring->descriptors = dma(base, ring->size * sizeof(union descriptor));
	if (tail >= ring->size || ring_distance(ring, ring->returned, tail) <
					  ring_distance(ring, ring->returned, ring->tail))
		model_fail("%s: a tail of %u overruns its ring", nic->address, tail);
	for (; ring->tail != tail; ring->tail = ring_after(ring, ring->tail, 1)) {
		ring->slots[ring->tail].descriptor = ring->descriptors[ring->tail];
		if (!model.polls)
			watch(&ring->slots[ring->tail], transmits);
	}
}

void
ring_check_unchanged(const struct nic *nic, const struct ring *ring, uint32_t index)
{
	const struct slot *slot = &ring->slots[index];
	const char *direction = ring->block < TX_QUEUE(0) ? "receive" : "transmit";

	if (memcmp(slot->descriptor.words, ring->descriptors[index].words,
		   sizeof(slot->descriptor)) != 0)
		model_fail("%s: a %s descriptor changed while the NIC owned it", nic->address,
			   direction);
	if (crc_of_buffer(slot) != slot->crc)
		model_fail("%s: a %s buffer changed while the NIC owned it", nic->address,
			   direction);
}
