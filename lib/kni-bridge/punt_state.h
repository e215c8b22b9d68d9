/* SPDX-License-Identifier: BSD-3-Clause */

/* What the workers, the relay and the control thread share about punting. */
#ifndef VN_PUNT_STATE_H
#define VN_PUNT_STATE_H

#include <rte_ring.h>

#include "interface.h"
#include "punt.h"

#define VN_PUNT_BURST 64
#define VN_PUNT_RETURN_DEPTH 512
#define VN_PUNT_NO_CLASS VN_PUNT_MAX_CLASSES

/* Addresses as words, 0 where a slot is free. One that stays keeps its slot, so it never blinks. */
struct vn_address_set {
	_Atomic uint32_t used;
	_Atomic uint64_t word[VN_KNI_MAX_IPS];
};

/* A ring that is bounded in mbufs, since a frame may be a long chain. */
struct vn_lane {
	struct rte_ring *ring;
	_Atomic uint32_t held;
};

/* What one input of a switch has of a class. Its workers may race, and lose a frame's worth. */
struct vn_punt_share {
	_Atomic uint64_t at; /* in TSC cycles, as the next is */
	_Atomic float used;  /* of the class's time, fading */
	_Atomic int32_t
		held; /* it can be a little off, if a shared mbuf comes in again by another port */
};

#define VN_PUNT_INPUTS 1024

struct vn_punt_queue {
	alignas(RTE_CACHE_LINE_SIZE) struct vn_lane lane;
	struct vn_punt_share *shares; /* by input */
	uint64_t interval, tolerance; /* in TSC cycles */
	_Atomic uint64_t due;         /* of the next frame at a steady rate */
	_Atomic uint64_t taken, copied, limited[2], full[2]; /* by whether it was to be copied */
};

struct vn_punt {
	struct vn_kni *kni;
	const struct vn_punt_rules *rules;
	bool by_ip;

	/* The control thread writes these. */
	_Atomic bool active, any_group;
	uint8_t sieve[256];
	struct vn_address_set macs, groups, ips;

	struct vn_punt_queue queue[VN_PUNT_MAX_CLASSES];
	alignas(RTE_CACHE_LINE_SIZE) struct vn_lane from_kernel;
	_Atomic bool kernel_ended, stopping;
	alignas(RTE_CACHE_LINE_SIZE) _Atomic bool asleep;
	int relay_bell, worker_bell;
};

static inline uint32_t
vn_count_segments(struct rte_mbuf *const *mbufs, unsigned int count)
{
	uint32_t segments = 0;

	for (unsigned int i = 0; i < count; i++)
		segments += mbufs[i]->nb_segs;
	return segments;
}

static inline struct vn_punt_share *
vn_punt_share(const struct vn_punt_queue *queue, const struct rte_mbuf *mbuf)
{
	return &queue->shares[mbuf->port % VN_PUNT_INPUTS];
}

/* classify.c. Returns the frame's class, which may be off, or VN_PUNT_NO_CLASS. */
unsigned int vn_punt_classify(const struct vn_punt *punt, const struct rte_mbuf *mbuf);

/* relay.c: call after giving the relay something to do. */
void vn_punt_wake(struct vn_punt *punt);

#endif
