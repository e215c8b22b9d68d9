/* SPDX-License-Identifier: BSD-3-Clause */

/* The inside of a link, for link.c, link_wait.c, link_peer.c and session.c. */
#ifndef VECRING_LINK_PRIVATE_H
#define VECRING_LINK_PRIVATE_H

#include <pthread.h>

#include "allowance.h"
#include "connection.h"
#include "endpoint.h"
#include "link.h"

#define VECRING_RETRY_INTERVAL (50 * VN_MS)

enum vecring_link_state {
	VECRING_WAITING,
	VECRING_UNREACHABLE, /* a master whose socket is gone, and cannot be made again */
	VECRING_CONNECTING,
	VECRING_UP,
	VECRING_DRAINING, /* the peer has left, and the owner is reading its last frames */
};

struct vecring_link {
	/* Copies, since the thread may outlast the owner. Only the config's terms ever change. */
	struct vecring_config config;
	struct vecring_hello hello;
	uint64_t drain_time;
	pid_t process;
	pthread_t thread;
	int wake_fd;       /* an eventfd: the link is closing, or a bell needs emptying */
	_Atomic int users; /* the owner and the thread; the last one frees the link */

	/* Never held over a call that a peer can prolong. */
	pthread_mutex_t lock;
	_Atomic(struct vecring_link_owner *) owner; /* NULL once it has closed the link */
	enum vecring_link_state state;
	struct vecring_connection *attached; /* the one whose rings the owner's queues have */
	struct vecring_listener listener;
	struct vecring_config wanted; /* whose terms the thread takes before it needs them */

	/* The thread's alone. */
	int first_socket; /* a client's, made before the thread started */
	struct vecring_loans loans;
	bool bells_due;
	uint64_t listener_checked;
	struct vecring_allowance cpu;
	uint64_t cpu_spent;
	struct {
		struct vecring_allowance allowance;
		enum vecring_log_level level;
		struct vecring_error latest;
		unsigned int unlogged; /* lines held back, of which "latest" is the last */
	} log;
};

/* Lock the link and return its owner, or NULL if that has closed it. Unlock in either case. */
static inline struct vecring_link_owner *
vecring_link_lock(struct vecring_link *link)
{
	pthread_mutex_lock(&link->lock);
	return link->owner;
}

static inline void
vecring_link_unlock(struct vecring_link *link)
{
	pthread_mutex_unlock(&link->lock);
}

/* link.c */

extern _Atomic unsigned int vecring_links_open;

void vecring_link_count(struct vecring_link *link, enum vecring_link_counter counter);
void vecring_link_set_state(struct vecring_link *link, enum vecring_link_state state);

/* Give a connection's rings to the owner's queues. Returns 0 or -ESHUTDOWN. */
int vecring_link_attach(struct vecring_link *link, struct vecring_connection *connection);

/* The peer has left: take back the transmit rings. */
void vecring_link_begin_drain(struct vecring_link *link);

/* Take back all the rings, and count the frames that are lost in them. */
void vecring_link_detach(struct vecring_link *link);

/* link_wait.c: the thread's waiting, and the limits on what a peer can make it do. */

void vecring_link_limits_init(struct vecring_link *link);

/*
 * Wait until "socket" or "listener" is readable, bells are due, or the deadline comes. Either
 * descriptor may be -1. Returns whether the listener is readable, -ETIMEDOUT, or -ESHUTDOWN once
 * the link is closing.
 */
int vecring_link_wait(struct vecring_link *link, int socket, int listener, uint64_t deadline);

/* Each returns 0 or -ESHUTDOWN. The second sleeps only if the thread has used too much CPU time. */
int vecring_link_sleep(struct vecring_link *link, uint64_t time);
int vecring_link_pace(struct vecring_link *link);

/* Log a line, unless it repeats the last. Too many lines are counted, and logged as one later. */
void vecring_link_log(struct vecring_link *link, enum vecring_log_level level, const char *text);

/* link_peer.c: finding a peer. */

/* One attempt to reach the master. Returns a socket, or -1 after logging why not. */
int vecring_link_connect(struct vecring_link *link);

void vecring_link_take_terms(struct vecring_link *link);

/* Returns a socket, or -1 once the link is closing. */
int vecring_link_find_peer(struct vecring_link *link);

/* While there is a peer: keep a master's socket in place. Returns when to call it again. */
uint64_t vecring_link_tend_listener(struct vecring_link *link);

/* While there is a peer: turn away a client that is waiting. */
void vecring_link_refuse_client(struct vecring_link *link);

/* session.c */

/* The descriptors that a link needs for itself and a peer with an ordinary number of rings. */
int vecring_session_reservation(const struct vecring_hello *own);

/* One connection, from its handshake to its end. Takes the socket. */
void vecring_session_run(struct vecring_link *link, int socket);

#endif
