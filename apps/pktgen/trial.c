/* SPDX-License-Identifier: BSD-3-Clause */
#include "trial.h"

#include "sched/stop.h"
#include "send/generator.h"

#define LEAD (200 * VN_US) /* for the senders to wake */
#define CHECK (100 * VN_MS)
#define QUICK_CHECK (2 * VN_MS)
#define SHORTEST_STALL (200 * VN_MS)
#define UNSTAMPED_LIMIT (2 * VN_SECOND)

/* Any less is a scheduler's hiccup, and any less than a thousandth is within the promise. */
#define NOTABLE_LAG (10 * VN_MS)

static void
wait_for_senders(const struct tester *tester)
{
	for (bool warned = !tester->started; tester->senders.left > 0;
	     senders_pause(&tester->senders, CHECK)) {
		for (unsigned int i = 0; !warned && i < tester->senders.count; i++) {
			warned = tester->senders.sender[i]->slipped > VN_SECOND;
			if (warned)
				vn_log("%s: falling behind the rate",
				       tester->senders.sender[i]->txq->port->name);
		}
	}
}

/* A port that is up may pause. In a short run, half of it is too long. */
static bool
is_stuck(const struct sender *sender)
{
	const uint64_t half =
		(sender->finished_at - RTE_MIN(sender->finished_at, sender->start)) / 2;

	if (!sender->txq->port->carrier)
		return sender->stuck > 0;
	return sender->stuck >
	       RTE_MIN(RTE_MAX(half, (uint64_t)SHORTEST_STALL), (uint64_t)VN_SECOND);
}

static void
read_outcome(const struct tester *tester, uint64_t duration, struct outcome *outcome)
{
	uint64_t behind = 0, blocked = 0;

	outcome->ended = outcome->started;
	outcome->stuck = NULL;
	for (unsigned int i = 0; i < tester->senders.count; i++) {
		const struct sender *sender = tester->senders.sender[i];

		outcome->ended = RTE_MAX(outcome->ended, sender->finished_at);
		behind = RTE_MAX(behind, sender->slipped + sender->late);
		blocked = RTE_MAX(blocked, sender->blocked);
		if (is_stuck(sender))
			outcome->stuck = sender->txq->port;
	}

	const uint64_t time = outcome->ended - outcome->started;

	outcome->behind = behind > RTE_MAX(time / 1000, (uint64_t)NOTABLE_LAG) ? behind : 0;
	outcome->time =
		RTE_MIN(time - (outcome->behind ? 0 : RTE_MIN(behind, time)), duration ?: time);
	outcome->pushed_back = blocked > (outcome->behind ? behind / 2 : time / 20);
}

/* What has come, of how many. Without stamps, any frame is taken for one of ours. */
static struct counts
progress(const struct tester *tester)
{
	if (tester->measure.on)
		return measure_counts(&tester->measure, ALL_STREAMS);
	return (struct counts){.sent = vn_ports_total(VN_TX_PACKETS),
			       .received = vn_ports_total(VN_RX_PACKETS)};
}

static void
linger(const struct tester *tester)
{
	const uint64_t start = vn_now();
	uint64_t received = 0, received_at = start;

	for (uint64_t now = start;; now = vn_now()) {
		const struct counts counts = progress(tester);
		const bool complete = counts.received >= counts.sent;

		if (counts.received != received) {
			received = counts.received;
			received_at = now;
		}
		if (now - received_at >= (complete ? TIME_FOR_DUPLICATES : tester->linger) ||
		    vn_overdue(now))
			return;
		if (!tester->measure.on &&
		    (complete || vn_stopping() || now - start >= tester->linger + UNSTAMPED_LIMIT))
			return;
		senders_pause(&tester->senders, QUICK_CHECK);
	}
}

int
trial_wait(const struct tester *tester, uint64_t time)
{
	for (uint64_t now = vn_now(), end = now + time; now < end && !vn_stopping(); now = vn_now())
		senders_pause(&tester->senders, end - now);
	return vn_stopping() ? -EINTR : 0;
}

int
trial_run(struct tester *tester, uint64_t count, uint64_t duration, struct outcome *outcome)
{
	struct measure *measure = &tester->measure;
	int ret;

	measure->run = (measure->run + 1) % MAX_RUNS;
	ret = tester->streams.replayed
		      ? 0
		      : generator_prepare(&tester->senders, &tester->streams, measure->run, count);
	if (ret < 0)
		return ret;
	outcome->started = vn_now() + LEAD;
	measure_begin(measure, duration ? outcome->started + duration / 2 : 0);
	if (tester->started)
		*tester->started = outcome->started;
	tester->senders.left = tester->senders.count;
	for (unsigned int i = 0; i < tester->senders.count; i++)
		sender_arm(tester->senders.sender[i], outcome->started,
			   duration ? outcome->started + duration : VN_NEVER);
	wait_for_senders(tester);
	read_outcome(tester, duration, outcome);
	measure->started = outcome->started;
	measure->ended = outcome->ended;
	if (tester->ended)
		*tester->ended = outcome->ended;
	if (tester->fixed_linger)
		trial_wait(tester, tester->linger);
	else
		linger(tester);
	return vn_stopping() || tester->senders.carrier_lost ? -EINTR : 0;
}
