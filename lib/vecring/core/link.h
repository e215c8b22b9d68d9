/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A link finds a peer, shakes hands, attaches rings to the owner's queues, and starts again when
 * the peer leaves. It has no thread: the owner calls vecring_link_process() whenever
 * vecring_link_fd() is readable. Calls on one link must not overlap.
 *
 *   State      Waits for                        Then
 *   resting    a short timer                    master: listening; client: connects, or rests again
 *   listening  a client                         hello
 *   hello      the peer's HELLO                 sends our memory; memory
 *   memory     the peer's MEMORY                attaches the queues, sends READY; ready
 *   ready      the peer's READY                 up
 *   up         the peer to leave                detaches transmit queues; draining
 *   draining   the owner to read what was left  detaches receive queues; resting
 *
 * Any error or time-out leads to resting.
 */
#ifndef VECRING_LINK_H
#define VECRING_LINK_H

#include "config.h"
#include "queue.h"

enum vecring_log_level {
	VECRING_LOG_WARNING,
	VECRING_LOG_INFO,
};

enum vecring_link_counter {
	VECRING_RX_ABANDONED, /* frames still unread when this end closed or stopped waiting */
	VECRING_TX_UNREAD,    /* frames that a departed peer neither read nor counted */
	VECRING_CONNECTIONS,
	VECRING_PEERS_REFUSED,
	VECRING_PROTOCOL_ERRORS,
	VECRING_LINK_COUNTERS,
};

/* The owner's half of a link. It must outlive the link, and so must all that it points to. */
struct vecring_link_owner {
	const struct vecring_config *config;
	uint64_t features;   /* that it can receive */
	uint64_t drain_time; /* nanoseconds to wait for a departed peer's frames to be read, or 0 */
	bool sleeps;         /* the queues were set up to sleep */
	unsigned int rx_count, tx_count;
	struct vecring_queue *rx[VECRING_MAX_QUEUES], *tx[VECRING_MAX_QUEUES];

	void (*changed)(struct vecring_link_owner *owner, bool up);
	void (*log)(struct vecring_link_owner *owner, enum vecring_log_level level,
		    const char *text);

	_Atomic uint64_t counters[VECRING_LINK_COUNTERS];
};

struct vecring_link;

/* A master claims its socket here. No peer is needed. Returns 0 or a negative errno. */
int vecring_link_open(struct vecring_link **result, struct vecring_link_owner *owner,
		      struct vecring_error *error);

int vecring_link_fd(const struct vecring_link *link);

/* Never waits for the peer. */
void vecring_link_process(struct vecring_link *link);

struct vecring_link_status {
	const char *state; /* waiting, connecting, up or draining */
	pid_t peer_pid;    /* 0 if there is none, or it is in a namespace that we cannot see into */
	unsigned int peer_rings;
	double rx_fill, tx_fill; /* of the fullest ring each way, from 0 to 1 */
};

/* Any thread may call this, even during vecring_link_process(). */
void vecring_link_describe(struct vecring_link *link, struct vecring_link_status *status);

/* What we have published stays readable by the peer. */
void vecring_link_close(struct vecring_link *link);

#endif
