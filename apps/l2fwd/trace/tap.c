/* SPDX-License-Identifier: BSD-3-Clause */
#include "tap.h"

#include <sys/mman.h>

#include "sched/worker.h"

/* Enough for any headers that have a use. */
#define TRACED_BYTES 2048

static size_t
rings_size(void)
{
	return rte_lcore_count() * sizeof(struct tap_ring);
}

int
tap_attach(struct vswitch *sw, struct tap *tap)
{
	unsigned int slot = 0;
	void *rings;

	while (slot < MAX_TAPS && sw->taps[slot])
		slot++;
	if (slot == MAX_TAPS)
		return vn_fail(VN_FULL, NULL, "",
			       "%d traces and captures are running, which is the most: end one",
			       MAX_TAPS);
	/* A worker must not meet the page faults. */
	rings = mmap(NULL, rings_size(), PROT_READ | PROT_WRITE,
		     MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
	if (rings == MAP_FAILED)
		return vn_no_memory();
	tap->rings = rings;
	sw->taps[slot] = tap;
	sw->tap_count++;
	return 0;
}

bool
tap_detach(struct vswitch *sw, const struct tap *tap)
{
	for (unsigned int slot = 0; slot < MAX_TAPS; slot++) {
		if (sw->taps[slot] == tap) {
			sw->taps[slot] = NULL;
			sw->tap_count--;
		}
	}
	return vn_workers_probe() < 0;
}

void
taps_forget_port(struct vswitch *sw, unsigned int id)
{
	FOREACH_TAP (tap, sw)
		if (tap->port == id)
			tap->port = PORT_GONE;
}

void
tap_free_rings(struct tap *tap)
{
	if (tap->rings)
		munmap(tap->rings, rings_size());
}

static struct event *
event_at(struct tap_ring *ring, uint64_t position)
{
	return (struct event *)(ring->bytes + position % TAP_RING_SIZE);
}

void
tap_write(const struct tap *tap, const struct event *event, const struct outcome *outputs,
	  const struct rte_mbuf *mbuf)
{
	struct tap_ring *ring = &tap->rings[vn_this_worker];
	const uint32_t stored_len =
		RTE_MIN(mbuf->pkt_len, tap->traces ? TRACED_BYTES : (uint32_t)UINT16_MAX);
	const size_t outputs_size = event->output_count * sizeof(*outputs);
	const uint32_t size = RTE_CACHE_LINE_ROUNDUP(sizeof(*event) + outputs_size + stored_len);
	const uint64_t written = ring->written, to_end = TAP_RING_SIZE - written % TAP_RING_SIZE;
	const uint64_t start = written + (size > to_end ? to_end : 0);
	struct event *stored = event_at(ring, start);
	uint8_t *frame;

	if (start + size - ring->read > TAP_RING_SIZE) {
		vn_count(&ring->unseen, 1);
		return;
	}
	event_at(ring, written)->size = 0;
	*stored = *event;
	stored->size = size;
	stored->len = mbuf->pkt_len;
	stored->stored_len = stored_len;
	if (outputs)
		memcpy(stored->outputs, outputs, outputs_size);
	frame = (uint8_t *)stored->outputs + outputs_size;
	memmove(frame, rte_pktmbuf_read(mbuf, 0, stored_len, frame), stored_len);
	atomic_store_explicit(&ring->written, start + size, memory_order_release);
}

static const struct event *
peek(struct tap_ring *ring)
{
	const uint64_t read = ring->read;

	if (read == ring->written)
		return NULL;
	if (event_at(ring, read)->size == 0)
		ring->read = RTE_ALIGN_CEIL(read, TAP_RING_SIZE);
	return event_at(ring, ring->read);
}

const struct event *
tap_peek(const struct tap *tap, struct tap_ring **ring)
{
	const struct event *oldest = NULL;

	for (struct tap_ring *each = tap->rings; each < tap->rings + rte_lcore_count(); each++) {
		const struct event *event = peek(each);

		if (event && (!oldest || event->time < oldest->time)) {
			oldest = event;
			*ring = each;
		}
	}
	return oldest;
}

uint64_t
tap_unseen(const struct tap *tap)
{
	uint64_t sum = 0;

	for (unsigned int worker = 0; worker < rte_lcore_count(); worker++)
		sum += tap->rings[worker].unseen;
	return sum;
}
