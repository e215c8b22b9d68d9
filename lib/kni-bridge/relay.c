/* SPDX-License-Identifier: BSD-3-Clause */

/* The thread that makes the system calls, and so bears the kernel's load. */
#include <poll.h>
#include <sys/eventfd.h>

#include "punt_state.h"

#define POOL_RETRY_MS 1

/* One burst of each class, so that none can starve another. */
static bool
serve_classes(struct vn_punt *punt)
{
	struct rte_mbuf *mbufs[VN_PUNT_BURST];
	bool busy = false;

	for (unsigned int i = 0; i < punt->rules->count; i++) {
		struct vn_lane *lane = &punt->queue[i].lane;
		const unsigned int count =
			rte_ring_sc_dequeue_burst(lane->ring, (void **)mbufs, RTE_DIM(mbufs), NULL);
		const uint32_t segments = vn_count_segments(mbufs, count);

		if (count == 0)
			continue;
		for (unsigned int n = 0; n < count; n++)
			vn_punt_share(&punt->queue[i], mbufs[n])->held -= mbufs[n]->nb_segs;
		vn_kni_send(punt->kni, 0, mbufs, count);
		lane->held -= segments;
		busy = true;
	}
	return busy;
}

static bool
has_room(const struct vn_punt *punt)
{
	return !punt->kernel_ended && punt->from_kernel.held < VN_PUNT_RETURN_DEPTH;
}

/* Only what the ring can take is read. The rest waits in the kernel's queue. */
static bool
serve_kernel(struct vn_punt *punt)
{
	struct rte_mbuf *mbufs[VN_PUNT_BURST];
	unsigned int total = 0, count = 1;

	while (count > 0 && total < VN_PUNT_RETURN_DEPTH && has_room(punt)) {
		count = vn_kni_receive(punt->kni, 0, mbufs, RTE_DIM(mbufs));
		punt->from_kernel.held += vn_count_segments(mbufs, count);
		total += rte_ring_sp_enqueue_burst(punt->from_kernel.ring, (void **)mbufs, count,
						   NULL);
		punt->kernel_ended = vn_kni_queue_state(punt->kni, 0) == VN_KNI_ENDED;
		if (count > 0 || punt->kernel_ended)
			eventfd_write(punt->worker_bell, 1);
	}
	return total > 0;
}

static bool
has_frames(const struct vn_punt *punt)
{
	for (unsigned int i = 0; i < punt->rules->count; i++)
		if (punt->queue[i].lane.held > 0)
			return true;
	return false;
}

static void
wait_for_work(struct vn_punt *punt)
{
	struct pollfd set[] = {{.fd = punt->relay_bell, .events = POLLIN},
			       {.fd = vn_kni_queue_fd(punt->kni, 0), .events = POLLIN}};
	eventfd_t ignored;

	/* A worker changes "held" and then reads this, so one of us sees the other's write. */
	punt->asleep = true;

	const bool reads = has_room(punt);
	const bool lacks_mbufs = reads && vn_kni_queue_state(punt->kni, 0) == VN_KNI_HOLDING;

	if (!has_frames(punt) && !punt->stopping &&
	    poll(set, 1 + (reads && !lacks_mbufs), lacks_mbufs ? POOL_RETRY_MS : -1) > 0 &&
	    set[0].revents)
		eventfd_read(punt->relay_bell, &ignored);
	punt->asleep = false;
}

void *
vn_punt_relay(void *context)
{
	struct vn_punt *punt = context;

	while (!punt->stopping || has_frames(punt)) {
		bool busy = serve_classes(punt);

		if (!serve_kernel(punt) && !busy)
			wait_for_work(punt);
	}
	return NULL;
}

void
vn_punt_wake(struct vn_punt *punt)
{
	if (punt->asleep && atomic_exchange(&punt->asleep, false))
		eventfd_write(punt->relay_bell, 1);
}

void
vn_punt_drain(struct vn_punt *punt)
{
	vn_kni_drain(punt->kni);
	eventfd_write(punt->relay_bell, 1);
}

void
vn_punt_stop(struct vn_punt *punt)
{
	punt->stopping = true;
	vn_punt_wake(punt);
}
