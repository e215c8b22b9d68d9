/* SPDX-License-Identifier: BSD-3-Clause */

#include "intake.h"

#include <sys/uio.h>
#include <unistd.h>

/* A longer burst would push its own first lines out of the cache, and keep other ports waiting. */
#define BURST_BYTES (128 << 10)
#define MOST_BAD_FRAMES 4096
#define LONGEST_MESSAGE (UINT16_MAX + 64)
#define MAX_PARTS (LONGEST_MESSAGE / 2048 + 1)

/* Only a read tells how long a frame is, so each worker keeps mbufs ready for the longest. */
static __thread struct {
	unsigned int count; /* that the longest needs, or 0 before the first read */
	unsigned int taken; /* from the front */
	struct rte_mbuf *mbufs[MAX_PARTS];
	struct iovec parts[1 + MAX_PARTS];
} ready;

static bool
refill(struct rte_mempool *pool)
{
	const uint32_t room = rte_pktmbuf_data_room_size(pool) - RTE_PKTMBUF_HEADROOM;

	if (ready.count == 0)
		ready.taken = ready.count = LONGEST_MESSAGE / room + 1;
	if (ready.taken > 0 && rte_pktmbuf_alloc_bulk(pool, ready.mbufs, ready.taken) < 0)
		return false;
	for (unsigned int i = 0; i < ready.taken; i++)
		ready.parts[1 + i] = (struct iovec){rte_pktmbuf_mtod(ready.mbufs[i], void *), room};
	ready.taken = 0;
	return true;
}

static struct rte_mbuf *
take_chain(uint32_t len)
{
	struct rte_mbuf *head = ready.mbufs[0];

	head->pkt_len = len;
	do {
		struct rte_mbuf *segment = ready.mbufs[ready.taken++];

		segment->data_len = RTE_MIN(len, ready.parts[ready.taken].iov_len);
		len -= segment->data_len;
		segment->next = len > 0 ? ready.mbufs[ready.taken] : NULL;
	} while (len > 0);
	head->nb_segs = ready.taken;
	return head;
}

int
vn_intake_read(const struct vn_intake *intake, int fd, struct virtio_net_hdr *header,
	       struct rte_mbuf **result)
{
	const bool has_room = refill(intake->rxq->port->pool);
	ssize_t len;

	vn_calling_kernel();
	ready.parts[0] = (struct iovec){header, header ? sizeof(*header) : 0};
	if (!has_room)
		return read(fd, (char[64]){0}, 64) < 0 ? -errno : -ENOBUFS;
	len = readv(fd, ready.parts, 1 + (int)ready.count);
	if (len < 0)
		return -errno;
	len -= (ssize_t)ready.parts[0].iov_len;
	if (len <= 0 || len > LONGEST_MESSAGE)
		return -EMSGSIZE;
	*result = take_chain(len);
	return 0;
}

static void
let_go(struct vn_intake *intake, vn_counter_t reason)
{
	vn_count_drops(intake->rxq, reason, intake->finisher.count - intake->next);
	rte_pktmbuf_free(intake->held);
	intake->held = NULL;
}

static struct rte_mbuf *
next_segment(struct vn_intake *intake)
{
	struct rte_mbuf *mbuf = vn_finisher_make(&intake->finisher, intake->next);

	intake->next += mbuf != NULL;
	if (!mbuf || intake->next == intake->finisher.count)
		let_go(intake, vn_rx_missed);
	return mbuf;
}

/* Returns the frame or its first segment, or NULL if it is dropped. */
static struct rte_mbuf *
admit(struct vn_intake *intake, struct rte_mbuf *mbuf, const struct virtio_net_hdr *header)
{
	if (likely(!(header->flags & VIRTIO_NET_HDR_F_NEEDS_CSUM) &&
		   header->gso_type == VIRTIO_NET_HDR_GSO_NONE))
		return mbuf;
	if (!vn_finisher_start(&intake->finisher, mbuf, header)) {
		vn_drop(intake->rxq, vn_rx_errors, &mbuf, 1);
		return NULL;
	}
	if (intake->rxq->port->accepts_unfinished && vn_finisher_defer(&intake->finisher, mbuf))
		return mbuf;
	intake->held = mbuf;
	intake->next = 0;
	return next_segment(intake);
}

uint16_t
vn_intake_burst(void *context, struct rte_mbuf **mbufs, uint16_t wanted)
{
	struct vn_intake *intake = context;
	uint32_t bytes = 0, bad = 0;
	uint16_t count = 0;

	/* Frames behind a bad one raise no new event, so reading goes on past it. */
	while (count < wanted && bytes < BURST_BYTES && bad < MOST_BAD_FRAMES) {
		struct virtio_net_hdr header = {0};
		struct rte_mbuf *mbuf;

		if (unlikely(intake->held))
			mbuf = next_segment(intake);
		else if ((mbuf = intake->read(intake, &header)))
			mbuf = admit(intake, mbuf, &header);
		else
			break;
		if (likely(mbuf))
			bytes += (mbufs[count++] = mbuf)->pkt_len;
		else
			bad++;
	}
	return count;
}

void
vn_intake_stop(struct vn_intake *intake)
{
	if (intake->held)
		let_go(intake, vn_rx_abandoned);
}
