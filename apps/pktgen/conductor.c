/* SPDX-License-Identifier: BSD-3-Clause */

/* The thread that starts and ends the sending, and waits for what is on its way. */
#include <poll.h>
#include <sys/eventfd.h>

#include "pktgen.h"

#define LEAD (200 * VN_US) /* for the senders to wake */
#define CHECK (100 * VN_MS)
#define QUICK_CHECK (2 * VN_MS)
#define FOR_DUPLICATES (20 * VN_MS)
#define UNSTAMPED_LIMIT (2 * VN_SECOND)

/* Any less is a scheduler's hiccup, and any less than a thousandth is within the promise. */
#define NOTABLE_LAG (10 * VN_MS)

void
conductor_pause(const struct pktgen *pktgen, uint64_t time)
{
	struct pollfd set[] = {{.fd = pktgen->bell, .events = POLLIN},
			       {.fd = pktgen->rt->stop_fd, .events = POLLIN}};
	const struct timespec timeout = vn_timespec(time);
	eventfd_t ignored;

	if (ppoll(set, vn_stopping(pktgen->rt) ? 1 : 2, &timeout, NULL) > 0 && set[0].revents)
		eventfd_read(pktgen->bell, &ignored);
}

static void
wait_for_senders(struct pktgen *pktgen)
{
	for (bool warned = pktgen->rfc2544.on; pktgen->senders_left > 0;
	     conductor_pause(pktgen, CHECK)) {
		for (unsigned int i = 0; !warned && i < pktgen->sender_count; i++) {
			warned = pktgen->senders[i]->slipped > VN_SECOND;
			if (warned)
				vn_log("%s: falling behind the rate",
				       pktgen->senders[i]->task.txq->port->name);
		}
	}
}

static void
read_outcome(const struct pktgen *pktgen, struct outcome *outcome)
{
	uint64_t behind = 0, blocked = 0;

	outcome->ended = outcome->started;
	outcome->stuck = NULL;
	for (unsigned int i = 0; i < pktgen->sender_count; i++) {
		const struct sender *sender = pktgen->senders[i];

		outcome->ended = RTE_MAX(outcome->ended, sender->finished_at);
		behind = RTE_MAX(behind, sender->slipped + sender->late);
		blocked = RTE_MAX(blocked, sender->blocked);
		if (sender->stuck > (sender->task.txq->port->link_up ? VN_SECOND : 0))
			outcome->stuck = sender->task.txq->port;
	}

	const uint64_t time = outcome->ended - outcome->started;

	outcome->behind = behind > RTE_MAX(time / 1000, (uint64_t)NOTABLE_LAG) ? behind : 0;
	outcome->pushed_back = blocked > (outcome->behind ? behind / 2 : time / 20);
}

/* What has come, of how many. Without stamps, any frame is taken for one of ours. */
static struct counts
progress(const struct pktgen *pktgen)
{
	if (pktgen->measure.on)
		return measure_counts(pktgen, ALL_STREAMS);
	return (struct counts){.sent = ports_total(pktgen->rt, VN_TX_PACKETS),
			       .received = ports_total(pktgen->rt, VN_RX_PACKETS)};
}

static void
linger(const struct pktgen *pktgen)
{
	const struct vn_runtime *rt = pktgen->rt;
	const uint64_t start = vn_now();
	uint64_t received = 0, received_at = start;

	for (uint64_t now = start;; now = vn_now()) {
		const struct counts counts = progress(pktgen);
		const bool complete = counts.received >= counts.sent;

		if (counts.received != received) {
			received = counts.received;
			received_at = now;
		}
		if (now - received_at >= (complete ? FOR_DUPLICATES : pktgen->linger) ||
		    vn_overdue(rt, now))
			return;
		if (!pktgen->measure.on && (complete || vn_stopping(rt) ||
					    now - start >= pktgen->linger + UNSTAMPED_LIMIT))
			return;
		conductor_pause(pktgen, QUICK_CHECK);
	}
}

int
trial_run(struct pktgen *pktgen, uint64_t count, uint64_t duration, struct outcome *outcome)
{
	struct measure *measure = &pktgen->measure;
	int ret;

	measure->run = (measure->run + 1) % MAX_RUNS;
	ret = pktgen->replay.path ? 0 : generator_prepare(pktgen, count);
	if (ret < 0)
		return ret;
	measure->accepting = measure->run;
	outcome->started = vn_now() + LEAD;
	if (!pktgen->rfc2544.on)
		pktgen->rt->started = outcome->started;
	pktgen->senders_left = pktgen->sender_count;
	for (unsigned int i = 0; i < pktgen->sender_count; i++)
		sender_arm(pktgen->senders[i], outcome->started,
			   duration ? outcome->started + duration : VN_NEVER);
	wait_for_senders(pktgen);
	read_outcome(pktgen, outcome);
	if (!pktgen->rfc2544.on)
		pktgen->rt->ended = outcome->ended;
	linger(pktgen);
	return vn_stopping(pktgen->rt) || pktgen->link_lost ? -EINTR : 0;
}

static int
send_once(struct pktgen *pktgen)
{
	struct outcome outcome = {0};
	int ret = trial_run(pktgen, pktgen->count, pktgen->duration, &outcome);

	pktgen->behind = outcome.behind;
	if (outcome.stuck)
		pktgen->cut_short = "the port had stopped taking frames";
	else if (pktgen->count != NO_COUNT && pktgen->interrupted)
		pktgen->cut_short = "it was stopped before --count";
	if (pktgen->cut_short)
		vn_log("the sending was cut short: %s", pktgen->cut_short);
	if (outcome.behind)
		vn_log("could not keep up with the rate: fell %.3f s behind in %.3f s, because %s",
		       (double)outcome.behind / VN_SECOND,
		       (double)(outcome.ended - outcome.started) / VN_SECOND,
		       outcome.pushed_back ? "the port was full" : "the sender lacked CPU time");
	return ret;
}

/* Stamps tell when all have come. With no --duration, so does silence after some have. */
static void
receive_only(const struct pktgen *pktgen)
{
	const bool counts_stamps = pktgen->measure.on && pktgen->count != NO_COUNT;

	while (!vn_stopping(pktgen->rt)) {
		const uint64_t last = measure_last_arrival(&pktgen->measure),
			       quiet = vn_now() - last;

		if (counts_stamps &&
		    (progress(pktgen).received >= pktgen->count
			     ? quiet >= FOR_DUPLICATES
			     : last && !pktgen->duration && quiet >= pktgen->linger))
			return;
		conductor_pause(pktgen, counts_stamps ? FOR_DUPLICATES : VN_SECOND);
	}
}

void *
conduct(void *context)
{
	struct pktgen *pktgen = context;
	int ret = neighbours_resolve(pktgen);

	if (ret == 0 && pktgen->rx_only)
		receive_only(pktgen);
	else if (ret == 0)
		ret = pktgen->rfc2544.on ? rfc2544_run(pktgen) : send_once(pktgen);
	pktgen->result = ret == -EINTR ? 0 : ret;
	pktgen->receivers_stop = true;
	vn_stop(pktgen->rt);
	return NULL;
}
