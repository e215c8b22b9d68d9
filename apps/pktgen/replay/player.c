/* SPDX-License-Identifier: BSD-3-Clause */
#include "player.h"

#include "packet/mbuf.h"

#define POOL_RETRY (100 * VN_US)
#define TURN 8U

struct player {
	struct sender sender;
	struct replay *replay;
	const struct streams *streams;
	uint64_t count;
	bool started, paced;
	int state;          /* as replay_next() last returned */
	struct frame frame; /* the next one */
	struct pace pace;
	double time_scale; /* of recorded times */
	uint64_t frames, bits, slip;
};

static uint64_t
due(const struct player *player)
{
	/* A damaged stamp can be centuries off. */
	const double recorded = RTE_MIN((double)player->frame.time * player->time_scale, 0x1p62);

	return pace_due(player->pace, player->frames, (double)player->bits) + (uint64_t)recorded;
}

static void
advance(struct player *player)
{
	player->state =
		player->frames < player->count ? replay_next(player->replay, &player->frame) : 0;
}

/* The rate is known only now, with the link up. */
static void
start(struct player *player, uint64_t now)
{
	const struct vn_rate rate = player->streams->stream[0].spec.rate;
	const double speed = player->replay->options->speed;

	player->started = true;
	player->sender.start = RTE_MAX(player->sender.start, now);
	player->pace = pace_of(rate);
	if (!rate.unit && speed != SPEED_MAX)
		player->time_scale = speed > 0 ? 1 / speed : 1;
	player->paced = player->sender.needs_clock = rate.unit || speed != SPEED_MAX;
	replay_start(player->replay, player->streams);
	advance(player);
}

/* A burst ends where the next frame is for the other port. */
static bool
build(struct player *player, uint64_t due_by)
{
	struct sender *sender = &player->sender;
	const struct frame *frame = &player->frame;
	/* Two sides mostly take turns, so their bursts are short. */
	const unsigned int room = player->streams->count == SIDES
					  ? RTE_MIN(vn_port_policy.burst, TURN)
					  : vn_port_policy.burst;
	struct rte_mbuf **mbufs = sender->buffer.mbufs;
	unsigned int count = 0;

	sender->txq = frame->txq;
	if (rte_pktmbuf_alloc_bulk(sender->txq->port->pool, mbufs, room) < 0)
		return false;
	while (count < room && player->state == 1 && frame->txq == sender->txq &&
	       (!player->paced || due(player) <= due_by) &&
	       vn_mbuf_append(mbufs[count], frame->data, frame->len)) {
		count++;
		player->frames++;
		player->bits += vn_wire_bits(frame->len);
		advance(player);
	}
	rte_pktmbuf_free_bulk(mbufs + count, room - count);
	vn_tx_buffer_filled(&sender->buffer, count);
	return count > 0;
}

static uint64_t
refill(struct sender *sender, uint64_t now)
{
	struct player *player = container_of(sender, struct player, sender);
	uint64_t due_by = 0, next = now < sender->end ? SOURCE_FILLED : SOURCE_ENDED;

	if (unlikely(!player->started))
		start(player, now);
	if (unlikely(player->state == CAPFILE_STARVED)) {
		advance(player);
		/* A frame that came late down a pipe is not our lateness. */
		if (player->state == 1)
			sender->start = RTE_MAX(sender->start,
						now - RTE_MIN(now, player->slip + due(player)));
	}
	if (player->state != 1)
		return player->state == 0 || next == SOURCE_ENDED ? SOURCE_ENDED : SOURCE_STARVED;
	if (player->paced)
		next = sender_schedule(sender, &player->slip, due(player), now, &due_by);
	return next == SOURCE_FILLED && !build(player, due_by) ? now + POOL_RETRY : next;
}

int
player_plan(struct senders *senders, struct replay *replay, const struct streams *streams,
	    uint64_t count)
{
	struct player *player = (struct player *)sender_new(senders, sizeof(*player),
							    streams->stream[0].port->txq, refill);

	if (!player)
		return -VN_FAILED;
	player->replay = replay;
	player->streams = streams;
	player->count = count;
	player->sender.task.fd = replay->playlist.bell;
	/* Whatever else sends on the servers' queue must share this worker. */
	streams->stream[streams->count - 1].port->txq->waker.task = &player->sender.task;
	return 0;
}
