/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * One task for each transmit queue. Its source fills the transmit buffer with what is due, and a
 * full port is waited for, never skipped.
 */
#ifndef PKTGEN_SENDER_H
#define PKTGEN_SENDER_H

#include "port/port.h"

/* A source further behind than this moves its schedule, in place of making it up in one burst. */
#define MAX_LAG (50 * VN_MS)

/* What a source returns, other than the time that its next frame is due. */
#define SOURCE_FILLED 0
#define SOURCE_STARVED 1 /* wait for the task's descriptor */
#define SOURCE_ENDED VN_NEVER

struct sender {
	struct vn_task task;
	struct vn_queue *txq; /* a source may change it as it fills the buffer */
	struct senders *all;
	uint64_t (*refill)(struct sender *sender, uint64_t now);
	bool has_bell;    /* task.fd is an eventfd that starts a trial */
	bool needs_clock; /* for every burst */

	/* The conductor sets these, and then "armed". The task clears that when it has finished. */
	uint64_t start, end;
	_Atomic bool armed;

	uint64_t now;
	unsigned int polls;
	uint64_t blocked_since, carrier_seen;
	_Atomic uint64_t *credit; /* counts the transmit buffer's frames as they go, or NULL */
	_Atomic uint64_t slipped; /* by how much a schedule has been moved */
	uint64_t late;            /* the last burst, beyond that */
	bool paced;
	uint64_t frames, bytes; /* sent in this trial */
	uint64_t blocked, finished_at;
	uint64_t stuck; /* for how long the port had taken nothing by then */
	struct vn_tx_buffer buffer;
};

struct senders {
	unsigned int count;
	struct sender *sender[VN_MAX_DEVICES * VN_MAX_QUEUES];
	uint64_t link_wait; /* for carrier, or 0 for ever */

	int bell; /* a sender rings it on finishing */
	_Atomic unsigned int left;
	_Atomic bool carrier_lost;
	_Atomic bool interrupted; /* one was stopped with frames left */
	_Atomic bool over;        /* there will be no more trials, and receiving may end */
};

int senders_init(struct senders *senders, uint64_t link_wait);

/* Sleep until the time has passed, a sender finishes, or the program is first told to stop. */
void senders_pause(const struct senders *senders, uint64_t time);

/* "size" is that of a structure that starts with a sender. Returns NULL after raising an error. */
struct sender *sender_new(struct senders *senders, size_t size, struct vn_queue *txq,
			  uint64_t (*refill)(struct sender *sender, uint64_t now));

void sender_arm(struct sender *sender, uint64_t start, uint64_t end);

/*
 * For a source whose next frame is due at "offset" from the start, moved on by "*slip". Returns
 * SOURCE_FILLED if it should build the frames due by "*due_by", or else what the source returns.
 */
static inline uint64_t
sender_schedule(struct sender *sender, uint64_t *slip, uint64_t offset, uint64_t now,
		uint64_t *due_by)
{
	uint64_t due = sender->start + *slip + offset;

	if (unlikely(now > due + MAX_LAG) && due < sender->end) {
		*slip += now - MAX_LAG - due;
		due = now - MAX_LAG;
		if (*slip > sender->slipped)
			sender->slipped = *slip;
	}
	/* The end is judged by the schedule, so that a late wake-up costs no frames. */
	if (RTE_MIN(due, now) >= sender->end)
		return SOURCE_ENDED;
	if (due > now)
		return RTE_MIN(due, sender->end);
	sender->paced = true;
	sender->late = now - due;
	*due_by = RTE_MIN(now, sender->end - 1) - sender->start - *slip;
	return SOURCE_FILLED;
}

#endif
