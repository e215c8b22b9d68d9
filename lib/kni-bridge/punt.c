/* SPDX-License-Identifier: BSD-3-Clause */

/* The workers' side of punting. */
#include <sys/eventfd.h>
#include <unistd.h>

#include <rte_cycles.h>

#include "punt_state.h"

#define MIN_BURST 4

/*
 * Past a class's own burst and depth lies a reserve. The more of the class an input has had lately,
 * the less of the reserve is open to it. So one input alone gets the whole rate, busy ones get
 * equal parts, and a quiet one always finds room.
 */
#define RESERVE(amount) ((amount) / 4)

/* Each frame moves the next one's due time on, and may be early by the tolerance. */
static bool
within_rate(struct vn_punt_queue *queue, struct vn_punt_share *share, uint64_t now)
{
	const float burst = (float)(queue->tolerance + queue->interval);
	const uint64_t last = share->at;
	const float used = share->used * burst / (burst + (float)(now > last ? now - last : 0));
	const uint64_t limit =
		now + queue->tolerance + (used < burst ? (uint64_t)RESERVE(burst - used) : 0);
	uint64_t due = queue->due;

	do {
		if (due > limit)
			return false;
	} while (!atomic_compare_exchange_weak(&queue->due, &due,
					       RTE_MAX(due, now) + queue->interval));
	share->at = now;
	share->used = used + (float)queue->interval;
	return true;
}

/* A frame to copy stays the caller's. */
static enum vn_punt_verdict
offer(struct vn_punt *punt, unsigned int class_index, struct rte_mbuf *mbuf, bool copy,
      uint64_t now)
{
	const struct vn_punt_rule *rule = &punt->rules->rule[class_index];
	struct vn_punt_queue *queue = &punt->queue[class_index];
	struct vn_punt_share *share = vn_punt_share(queue, mbuf);
	const int32_t held = share->held;
	enum vn_punt_verdict verdict = VN_PUNT_FULL;
	struct rte_mbuf *given = NULL;

	if (!rule->on || !within_rate(queue, share, now)) {
		queue->limited[copy]++;
		verdict = VN_PUNT_LIMITED;
	} else if (queue->lane.held + RESERVE(held > 0 ? held : 0) >=
			   rule->depth + RESERVE(rule->depth) ||
		   /* A shared mbuf would not do: the program may rewrite the frame. */
		   !(given = copy ? rte_pktmbuf_copy(mbuf, mbuf->pool, 0, UINT32_MAX) : mbuf)) {
		queue->full[copy]++;
	} else {
		queue->lane.held += given->nb_segs;
		share->held += given->nb_segs;
		(*(copy ? &queue->copied : &queue->taken))++;
		rte_ring_enqueue(queue->lane.ring, given);
		return VN_PUNT_GIVEN;
	}
	if (!copy)
		rte_pktmbuf_free(mbuf);
	return verdict;
}

static bool
is_for_group(const struct rte_mbuf *mbuf)
{
	return *rte_pktmbuf_mtod(mbuf, const uint8_t *) & RTE_ETHER_GROUP_ADDR;
}

unsigned int
vn_punt_divert(struct vn_punt *punt, struct rte_mbuf **mbufs, unsigned int count)
{
	const uint64_t now = rte_rdtsc();
	unsigned int kept = 0;
	bool given = false;

	if (!punt->active)
		return count;
	for (unsigned int i = 0; i < count; i++) {
		struct rte_mbuf *mbuf = mbufs[i];
		const unsigned int found = vn_punt_sift(punt->sieve, mbuf) & 1
						   ? vn_punt_classify(punt, mbuf)
						   : VN_PUNT_NO_CLASS;
		const bool wanted = found != VN_PUNT_NO_CLASS && punt->rules->rule[found].on;
		const bool group = is_for_group(mbuf);

		if (!wanted || group)
			mbufs[kept++] = mbuf;
		if (wanted)
			given |= offer(punt, found, mbuf, group, now) == VN_PUNT_GIVEN;
	}
	if (given)
		vn_punt_wake(punt);
	return kept;
}

static enum vn_punt_verdict
give(struct vn_punt *punt, struct rte_mbuf *mbuf, uint64_t now)
{
	unsigned int found = vn_punt_classify(punt, mbuf);

	if (found == VN_PUNT_NO_CLASS)
		found = is_for_group(mbuf) ? VN_PUNT_MULTICAST : VN_PUNT_LOCAL;
	return offer(punt, found, mbuf, false, now);
}

void
vn_punt_give(struct vn_punt *punt, struct rte_mbuf **mbufs, unsigned int count)
{
	const uint64_t now = rte_rdtsc();
	bool given = false;

	for (unsigned int i = 0; i < count; i++)
		given |= give(punt, mbufs[i], now) == VN_PUNT_GIVEN;
	if (given)
		vn_punt_wake(punt);
}

enum vn_punt_verdict
vn_punt_give_one(struct vn_punt *punt, struct rte_mbuf *mbuf)
{
	const enum vn_punt_verdict verdict = give(punt, mbuf, rte_rdtsc());

	vn_punt_wake(punt);
	return verdict;
}

const uint8_t *
vn_punt_sieve(const struct vn_punt *punt)
{
	return punt->sieve;
}

unsigned int
vn_punt_collect(struct vn_punt *punt, struct rte_mbuf **mbufs, unsigned int count)
{
	struct vn_lane *lane = &punt->from_kernel;

	count = rte_ring_sc_dequeue_burst(lane->ring, (void **)mbufs, count, NULL);
	if (count > 0 &&
	    atomic_fetch_sub(&lane->held, vn_count_segments(mbufs, count)) >= VN_PUNT_RETURN_DEPTH)
		vn_punt_wake(punt);
	return count;
}

enum vn_kni_queue_state
vn_punt_state(const struct vn_punt *punt)
{
	return punt->kernel_ended && punt->from_kernel.held == 0 ? VN_KNI_ENDED : VN_KNI_FLOWING;
}

int
vn_punt_fd(const struct vn_punt *punt)
{
	return punt->worker_bell;
}

/* Each worker, or the relay's last burst, can pass the depth by a little. The ring has room. */
static uint32_t
with_slack(uint32_t depth)
{
	return depth + RTE_MAX(RTE_MAX_LCORE, 2 * VN_PUNT_BURST);
}

unsigned int
vn_punt_mbufs(const struct vn_punt_rules *rules)
{
	/* A worker may hold all that it has collected while the ring fills again. */
	unsigned int count = 2 * with_slack(VN_PUNT_RETURN_DEPTH);

	for (unsigned int i = 0; i < rules->count; i++)
		if (rules->rule[i].on)
			count += rules->rule[i].depth + RESERVE(rules->rule[i].depth) +
				 VN_PUNT_BURST;
	return count;
}

static bool
open_lane(struct vn_lane *lane, uint32_t depth)
{
	const unsigned int size = rte_align32pow2(with_slack(depth + RESERVE(depth)) + 1);

	lane->ring = aligned_alloc(RTE_CACHE_LINE_SIZE, rte_ring_get_memsize(size));
	return lane->ring && rte_ring_init(lane->ring, "punt", size, RING_F_SC_DEQ) == 0;
}

static void
close_lane(struct vn_lane *lane)
{
	void *mbuf;

	while (lane->ring && rte_ring_dequeue(lane->ring, &mbuf) == 0)
		rte_pktmbuf_free(mbuf);
	free(lane->ring);
}

struct vn_punt *
vn_punt_create(struct vn_kni *kni, const struct vn_punt_rules *rules, bool by_ip)
{
	struct vn_punt *punt = aligned_alloc(alignof(struct vn_punt), sizeof(*punt));
	bool whole;

	if (!punt)
		return NULL;
	*punt = (struct vn_punt){.kni = kni,
				 .rules = rules,
				 .by_ip = by_ip,
				 .relay_bell = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC),
				 .worker_bell = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC)};
	whole = punt->relay_bell >= 0 && punt->worker_bell >= 0 &&
		open_lane(&punt->from_kernel, VN_PUNT_RETURN_DEPTH);
	for (unsigned int i = 0; whole && i < rules->count; i++) {
		struct vn_punt_queue *queue = &punt->queue[i];
		const uint32_t rate = rules->rule[i].rate;

		queue->interval = rte_get_tsc_hz() / rate;
		queue->tolerance = queue->interval * (RTE_MAX(rate / 10, (uint32_t)MIN_BURST) - 1);
		queue->shares = calloc(VN_PUNT_INPUTS, sizeof(*queue->shares));
		whole = queue->shares && open_lane(&queue->lane, rules->rule[i].depth);
	}
	if (!whole) {
		vn_punt_free(punt);
		return NULL;
	}
	kni->punt = punt;
	return punt;
}

void
vn_punt_free(struct vn_punt *punt)
{
	if (!punt)
		return;
	punt->kni->punt = NULL;
	for (unsigned int i = 0; i < punt->rules->count; i++) {
		close_lane(&punt->queue[i].lane);
		free(punt->queue[i].shares);
	}
	close_lane(&punt->from_kernel);
	if (punt->relay_bell >= 0)
		close(punt->relay_bell);
	if (punt->worker_bell >= 0)
		close(punt->worker_bell);
	free(punt);
}

void
vn_punt_stats(const struct vn_punt *punt, unsigned int class_index, struct vn_punt_stats *stats)
{
	const struct vn_punt_queue *queue = &punt->queue[class_index];

	stats->taken = queue->taken;
	stats->copied = queue->copied;
	stats->lost_limited = queue->limited[false];
	stats->lost_full = queue->full[false];
	stats->limited = stats->lost_limited + queue->limited[true];
	stats->full = stats->lost_full + queue->full[true];
}
