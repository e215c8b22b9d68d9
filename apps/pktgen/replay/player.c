/* SPDX-License-Identifier: BSD-3-Clause */

/* The source of a queue that sends a capture. A replay keeps its order by using one queue. */
#include "common/mbuf.h"
#include "pktgen.h"

#define POOL_RETRY (100 * VN_US)

struct player {
	struct sender sender;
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
	struct pktgen *pktgen = player->sender.pktgen;

	player->state =
		player->frames < pktgen->count
			? replay_next(&pktgen->replay, player->sender.task.txq, &player->frame)
			: 0;
}

/* The rate is known only now, with the link up. */
static void
start(struct player *player, uint64_t now)
{
	const struct pktgen *pktgen = player->sender.pktgen;
	const struct rate rate = pktgen->streams[0].spec.rate;
	const double speed = pktgen->replay.speed;

	player->started = true;
	player->sender.start = RTE_MAX(player->sender.start, now);
	player->pace = pace_of(rate);
	if (!rate.unit && speed != SPEED_MAX)
		player->time_scale = speed > 0 ? 1 / speed : 1;
	player->paced = player->sender.needs_clock = rate.unit || speed != SPEED_MAX;
	advance(player);
}

static bool
build(struct player *player, uint64_t due_by)
{
	struct sender *sender = &player->sender;
	const unsigned int room = sender->task.rt->settings.burst;
	struct rte_mbuf **mbufs = sender->outbox.mbufs;
	unsigned int count = 0;

	if (rte_pktmbuf_alloc_bulk(sender->task.txq->port->pool, mbufs, room) < 0)
		return false;
	while (count < room && player->state == 1 && (!player->paced || due(player) <= due_by) &&
	       vn_mbuf_fill(mbufs[count], player->frame.data, player->frame.len)) {
		count++;
		player->frames++;
		player->bits += wire_bits(player->frame.len);
		advance(player);
	}
	rte_pktmbuf_free_bulk(mbufs + count, room - count);
	vn_outbox_filled(&sender->outbox, count);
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
player_plan(struct pktgen *pktgen)
{
	const struct field *fields = pktgen->streams[0].spec.fields;
	struct replay *replay = &pktgen->replay;
	struct sender *sender =
		sender_new(pktgen, sizeof(struct player), &pktgen->rt->ports[0].txq[0], refill);

	if (!sender)
		return -ENOMEM;
	sender->task.fd = replay->file.input.is_pipe ? replay->file.input.fd : -1;
	memcpy(mempcpy(replay->macs, fields[DST_MAC].first, RTE_ETHER_ADDR_LEN),
	       fields[SRC_MAC].first, RTE_ETHER_ADDR_LEN);
	replay->source_given = fields[SRC_MAC].given;
	return 0;
}
