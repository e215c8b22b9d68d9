/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Pair mode. When the output is full or down, a task keeps its burst and leaves its input unread,
 * so that a vecring sender waits in turn. The worker's other tasks go on meanwhile.
 *
 *   Output      The task
 *   takes some  goes on; the time allowed starts again
 *   takes none  waits, for --push-back at most; then the output is stalled
 *   stalled     still offers each burst, and drops it at once unless some of it is taken
 */
#include "pair.h"

#include "spill.h"

struct pair_task {
	struct vn_task task;
	struct vn_punt *punt;     /* of the input's kernel interface, or NULL */
	const uint8_t *prefilter; /* likewise */
	uint16_t burst;
	uint64_t push_back;
	bool stalled;
	bool update_macs;
	struct rte_ether_addr macs[2]; /* destination and source */
	struct vn_tx_buffer buffer;
	struct vn_frame frames[VN_MAX_BURST], *in_order[VN_MAX_BURST];
};

/* One pass over the burst. Returns whether any frame may be the kernel's. */
static bool
inspect(const struct pair_task *pair, uint16_t count, struct vn_tally *tally)
{
	struct rte_mbuf *const *mbufs = pair->buffer.mbufs;
	const uint8_t *prefilter = pair->prefilter;
	uint8_t suspect = 0;

	if (!prefilter) {
#pragma GCC unroll 4
		for (unsigned int i = 0; i < count; i++)
			vn_tally_add(tally, mbufs[i]->pkt_len);
		return false;
	}

#pragma GCC unroll 4
	for (unsigned int i = 0; i < count; i++) {
		vn_tally_add(tally, mbufs[i]->pkt_len);
		suspect |= vn_punt_sift(prefilter, mbufs[i]);
	}
	return suspect & 1;
}

static inline void
rewrite(const struct pair_task *pair, uint16_t count, struct vn_tally *tally)
{
	struct rte_mbuf *const *mbufs = pair->buffer.mbufs;
	uint8_t macs[sizeof(pair->macs)];

	memcpy(macs, pair->macs, sizeof(macs));
#pragma GCC unroll 4
	for (size_t i = 0; i < count; i++) {
		const struct rte_mbuf *mbuf = mbufs[i];

		vn_tally_add(tally, mbuf->pkt_len);
		memcpy(rte_pktmbuf_mtod(mbuf, void *), macs, sizeof(macs));
	}
}

/* Leave in the transmit buffer those of its "count" frames that go on. Returns how many. */
static inline uint16_t
choose(struct pair_task *pair, uint16_t count, bool suspect, uint32_t longest)
{
	struct vn_queue *txq = vn_task_txq(&pair->task);

	if (unlikely(suspect))
		count = vn_punt_divert(pair->punt, pair->buffer.mbufs, count);
	if (unlikely(longest > txq->max_untagged))
		count = vn_drop_oversize(txq, vn_tx_oversize, pair->buffer.mbufs, count);
	return count;
}

/* Returns whether any frame came. The transmit buffer has those to forward. */
static bool
receive(struct pair_task *pair)
{
	struct vn_queue *rxq = vn_task_rxq(&pair->task);
	struct rte_mbuf **mbufs = pair->buffer.mbufs;
	const uint16_t received = vn_receive_uncounted(rxq, mbufs, pair->burst);
	struct vn_tally tally = {0};

	if (received == 0)
		return false;

	/* Unless the kernel or a hook must see the frames as they came, one pass does it all. */
	const bool rewritten = pair->update_macs && !pair->prefilter && !rxq->hooks;
	bool suspect = false;

	if (rewritten)
		rewrite(pair, received, &tally);
	else
		suspect = inspect(pair, received, &tally);

	const uint16_t counted = vn_count_received(rxq, mbufs, received, &tally);
	const uint16_t count = choose(pair, counted, suspect, tally.longest);

	if (pair->update_macs && !rewritten)
		rewrite(pair, count, &(struct vn_tally){0});
	pair->buffer.first = 0;
	pair->buffer.count = count;
	pair->buffer.bytes = count == received ? tally.bytes : vn_bytes(mbufs, count);
	return true;
}

static inline bool
may_be_punted(const struct pair_task *pair, uint16_t count)
{
	uint8_t suspect = 0;

#pragma GCC unroll 4
	for (unsigned int i = 0; i < count; i++)
		suspect |= vn_punt_sift_address(pair->prefilter, pair->frames[i].head);
	return suspect & 1;
}

static inline void
note_progress(struct pair_task *pair)
{
	pair->stalled = false;
	pair->task.wake_at = VN_NEVER;
}

/* As receive(), but it sends what it can from ring to ring, and buffers only the rest. */
static bool
pass_in_place(struct pair_task *pair)
{
	struct vn_queue *rxq = vn_task_rxq(&pair->task), *txq = vn_task_txq(&pair->task);
	struct vn_tally tally;
	const uint16_t count = vn_read(rxq, pair->frames, pair->burst, &tally);
	uint16_t sent = 0;

	if (count == 0)
		return false;

	/* Punting reads past the head, and so needs a copy. */
	const bool suspect = pair->prefilter && may_be_punted(pair, count);

	if (likely(!suspect && tally.longest <= txq->max_untagged &&
		   vn_has_turn(&pair->buffer, txq))) {
		for (unsigned int i = 0; pair->update_macs && i < count; i++)
			memcpy(pair->frames[i].head, pair->macs, sizeof(pair->macs));
		sent = vn_write(txq, pair->in_order, count);
	}
	if (likely(sent > 0))
		note_progress(pair);
	if (unlikely(sent < count))
		spill(&pair->buffer, rxq, txq, pair->in_order + sent, count - sent);
	vn_release(rxq);
	if (unlikely(sent < count)) {
		vn_tx_buffer_filled(&pair->buffer,
				    choose(pair, pair->buffer.count, suspect, tally.longest));
		if (pair->update_macs)
			rewrite(pair, pair->buffer.count, &tally);
	}
	return true;
}

static enum vn_task_state
handle_full_output(struct pair_task *pair)
{
	struct vn_task *task = &pair->task;
	struct vn_queue *txq = vn_task_txq(task);

	if (!pair->stalled) {
		uint64_t now = vn_now();

		if (task->wake_at == VN_NEVER)
			task->wake_at = now + pair->push_back;
		if (now < task->wake_at && !vn_overdue(now))
			return VN_WAIT_TX;
		pair->stalled = true;
		task->wake_at = VN_NEVER;
	}
	vn_tx_buffer_give_up(&pair->buffer, txq);
	return VN_BUSY;
}

static enum vn_task_state
forward(struct vn_task *task)
{
	struct pair_task *pair = container_of(task, struct pair_task, task);
	struct vn_queue *rxq = vn_task_rxq(task), *txq = vn_task_txq(task);

	if (likely(pair->buffer.count == 0) &&
	    !(vn_can_read(rxq) && vn_works_in_place(txq) ? pass_in_place(pair) : receive(pair)))
		return vn_nothing_received(rxq);
	if (pair->buffer.count == 0)
		return VN_BUSY;
	if (unlikely(vn_send_in_turn(&pair->buffer, txq) == 0))
		return handle_full_output(pair);
	note_progress(pair);
	return VN_BUSY;
}

/* The kernel interfaces exist only now. */
static enum vn_task_state
start(struct vn_task *task)
{
	struct pair_task *pair = container_of(task, struct pair_task, task);
	const struct vn_netdev *netdev = vn_netdevs[vn_task_rxq(task)->port->id];

	if (netdev) {
		pair->punt = netdev->punt;
		pair->prefilter = vn_punt_sieve(netdev->punt);
	}
	task->poll = forward;
	return VN_BUSY;
}

/* Both of its queues go with it, so its frames stay in order. */
static bool
may_move(struct vn_task *task, unsigned int worker __rte_unused)
{
	/* The kernel's frames for the output are sent by the worker that has that queue now. */
	return !vn_netdevs[vn_task_txq(task)->port->id];
}

static uint64_t
push_back_for(const struct vn_port *input, const struct options *options)
{
	if (options->push_back != UNSET)
		return options->push_back;
	/* A wire does not wait, and an unread ring would lose control frames among the rest. */
	if (vn_netdevs[input->id] && input->type->traits.on_a_wire)
		return 0;
	return 500 * VN_MS;
}

int
pair_plan(const struct options *options)
{
	const unsigned int queues = vn_port_policy.queues;
	struct vn_port *outputs[VN_MAX_DEVICES];
	int ret = portmap_resolve(&options->portmap, outputs);

	for (unsigned int i = 0; ret == 0 && i < vn_port_count * queues; i++) {
		struct vn_port *input = vn_ports[i / queues], *output = outputs[i / queues];
		struct pair_task *pair =
			vn_task_new(sizeof(*pair), i / (options->ports_per_lcore ?: 1), start);

		if (!pair)
			return -VN_FAILED;
		/* Each output has one input, so no two of these share a transmit queue. */
		vn_task_bind(&pair->task, &input->rxq[i % queues], &output->txq[i % queues]);
		for (unsigned int frame = 0; frame < VN_MAX_BURST; frame++)
			pair->in_order[frame] = &pair->frames[frame];
		if (input->type->traits.lossless && !options->ports_per_lcore)
			pair->task.may_move = may_move;
		input->accepts_unfinished = input->type->traits.gives_unfinished &&
					    output->takes_unfinished && !options->punt.on;
		pair->burst = vn_port_policy.burst;
		pair->push_back = push_back_for(input, options);
		pair->update_macs = options->mac_updating == MAC_UPDATING_ON;
		pair->macs[0] = (struct rte_ether_addr){{0x02, 0, 0, 0, 0, output->number}};
		pair->macs[1] = output->mac;
		if (i % queues == 0)
			vn_log("port %u (%s) forwards to port %u (%s)", input->number, input->title,
			       output->number, output->title);
	}
	return ret;
}
