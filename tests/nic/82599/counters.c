/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Each counter clears when it is read. Those of damaged frames, flow control and features that are
 * not modelled have nothing to count, and read as 0.
 */
#include "model.h"

static bool
is_among_queues(uint32_t offset, uint32_t first)
{
	return offset - first < 0x1000 && offset % QUEUE_BLOCK >= QUEUE_COUNTERS &&
	       (first == RX_QUEUE(0) || offset % QUEUE_BLOCK == QUEUE_COUNTERS);
}

bool
is_counter(uint32_t offset)
{
	return (offset >= MPC && offset <= XEC) || (offset >= QBTC(0) && offset < COUNTERS_END) ||
	       is_among_queues(offset, RX_QUEUE(0)) || is_among_queues(offset, TX_QUEUE(0));
}

uint32_t
counter_take(struct nic *nic, uint32_t offset)
{
	const uint32_t value = nic->counters[offset / 4];

	nic->counters[offset / 4] = 0;
	return value;
}

/* The bins are 64, to 127, to 255, to 511, to 1023, and the rest. */
static uint32_t
size_bin(uint32_t first, uint32_t len)
{
	return first + 4 * (len + FCS == 64 ? 0 : MIN(26 - __builtin_clz(len + FCS), 5));
}

static unsigned int
set_of(const struct nic *nic, uint32_t map, unsigned int queue)
{
	return ((const uint8_t *)&REG(nic, map))[queue] % 16;
}

/* It has passed the filters, whether or not a ring has room for it. */
void
count_wanted(struct nic *nic, const uint8_t *frame, uint32_t len)
{
	count_frame(nic, size_bin(PRC64, len));
	if (is_group(frame))
		count_frame(nic, is_broadcast(frame) ? BPRC : MPRC);
}

void
count_received(struct nic *nic, unsigned int queue, uint32_t stored)
{
	const unsigned int set = set_of(nic, RQSMR, queue);

	count_frame(nic, GPRC);
	count_bytes(nic, GORC, stored);
	count_frame(nic, QPRC(set));
	count_bytes(nic, QBRC(set), stored);
}

void
count_sent(struct nic *nic, unsigned int queue, const uint8_t *frame, uint32_t len)
{
	const unsigned int set = set_of(nic, TQSM, queue);

	count_frame(nic, TPT);
	count_frame(nic, GPTC);
	count_bytes(nic, GOTC, len + FCS);
	count_frame(nic, size_bin(PTC64, len));
	if (is_group(frame))
		count_frame(nic, is_broadcast(frame) ? BPTC : MPTC);
	count_frame(nic, QPTC(set));
	count_bytes(nic, QBTC(set), len);
}

void
count_ring_full(struct nic *nic, unsigned int queue)
{
	count_frame(nic, QPRDC(set_of(nic, RQSMR, queue)));
}
