/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A link finds a peer, shakes hands, attaches rings to the owner's queues, and starts again when
 * the peer leaves.
 *
 * Each link has a thread of its own for that, because a peer can make system calls wait. It can
 * pass a descriptor that takes minutes to close, and the close happens inside whichever call drops
 * the descriptor: a read of the socket, or the socket's own close. So no other thread ever reads or
 * closes a socket that a peer can write to, and a peer can hold up only its own link.
 */
#ifndef VECRING_LINK_H
#define VECRING_LINK_H

#include <sched.h>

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

/*
 * The owner's half of a link. It must last until vecring_link_close(), and so must all that it
 * points to. The link's thread makes the calls, one at a time, and they must not call the link.
 */
struct vecring_link_owner {
	const struct vecring_config *config;
	uint64_t features;   /* that it can receive */
	uint64_t drain_time; /* nanoseconds to wait for a departed peer's frames to be read, or 0 */
	bool sleeps;         /* the queues were set up to sleep */
	bool logs_all;       /* lines cost it nothing, so their rate needs no limit */
	const cpu_set_t *cpus; /* for the link's thread, or NULL for the caller's */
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

/*
 * Take the terms of vecring_config_copy_terms() for the next peer. The present one stays. Returns
 * 0, or -1 with errno set if the file for peer-mac= cannot be written.
 */
int vecring_link_set_terms(struct vecring_link *link, const struct vecring_config *config);

struct vecring_link_status {
	const char *state; /* waiting, unreachable, connecting, up or draining */
	pid_t peer_pid;    /* 0 if there is none, or it is in a namespace that we cannot see into */
	unsigned int peer_rings;
	double rx_fill, tx_fill; /* of the fullest ring each way, from 0 to 1 */
};

/* Any thread may call this. */
void vecring_link_describe(struct vecring_link *link, struct vecring_link_status *status);

/*
 * What we have published stays readable by the peer. If the peer is holding up the link's thread,
 * this returns without it, and the thread frees the rest later. In a forked child it does nothing.
 */
void vecring_link_close(struct vecring_link *link);

#endif
