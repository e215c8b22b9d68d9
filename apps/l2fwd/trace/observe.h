/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A worker's part in tracing; tap.h has the design. An observed burst is in mbufs, and goes through
 * the same code as any other. Each mbuf is marked with its place in the burst, which its copies
 * keep. So its drops, which all pass through vn_drop(), and its departures can be put down to it.
 */
#ifndef L2FWD_OBSERVE_H
#define L2FWD_OBSERVE_H

#include "tap.h"

/* What is known so far of one frame of an observed burst. */
struct note {
	struct rte_mbuf *mbuf; /* held, so that it stays as it came */
	struct finding finding;
	uint16_t drop;   /* at its input, or 0 */
	uint16_t via[3]; /* the ids of the ports that it came by: a member, a bond, a tunnel */
	uint16_t output_count;
	struct outcome outputs[VN_MAX_PORTS];
};

int observe_plan(void);

/*
 * Call these around each poll while there are taps. The first returns whether any of them wants the
 * task's next burst, and has room for it.
 */
bool observe_enter(struct switch_task *self);
void observe_leave(const struct switch_task *self);

/* Start on the burst of the task's batch. */
void observe_received(struct switch_task *self, struct rte_mbuf **mbufs, uint16_t count);

/* As vn_tx_buffer_send(). */
uint16_t observe_send(struct switch_task *self, struct vn_tx_buffer *buffer, struct vn_queue *txq);

/* Have this thread's drops put down to the task's batch; NULL ends that. */
void observe_drops(struct switch_task *self);

/* The batch is empty. */
void observe_done(struct switch_task *self);

/* A bond's or a tunnel's task has taken over frames of the observed burst. */
void observe_entered(struct switch_task *self, struct rte_mbuf *const *mbufs, unsigned int count);

/* These two are for any burst. A bond has handed frames on; and a tunnel sends what it has made. */
void observe_sent(const struct vn_queue *txq, struct rte_mbuf *const *mbufs, unsigned int count);
void observe_send_made(struct vn_tx_buffer *buffer, struct vn_queue *txq);

#endif
