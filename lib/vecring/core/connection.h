/* SPDX-License-Identifier: BSD-3-Clause */

/* What one connection owns: a socket, both sides' memory, and the rings laid over it. */
#ifndef VECRING_CONNECTION_H
#define VECRING_CONNECTION_H

#include "loans.h"
#include "memory.h"
#include "message.h"
#include "ring.h"

struct vecring_side {
	struct vecring_hello hello;
	struct vecring_memory control;
	struct vecring_memory lines;
	unsigned int ring_count; /* those set up so far */
	struct vecring_ring *rings;
};

struct vecring_connection {
	struct vecring_side own;  /* we produce */
	struct vecring_side peer; /* we consume */
	int socket, link_wake;
	uint32_t last_frames[VECRING_MAX_QUEUES]; /* the peer's cursors as it left */
};

/* Takes the socket, even on failure. */
struct vecring_connection *vecring_connection_new(int socket, const struct vecring_hello *hello,
						  int link_wake);

/* With the peer's HELLO in place: make our memory and bells, and send them. */
int vecring_connection_export(struct vecring_connection *connection, int node,
			      struct vecring_loans *loans, struct vecring_error *error);

/* Check and map the peer's memory. Sets the descriptors that it keeps to -1 in "fds". */
int vecring_connection_import(struct vecring_connection *connection, struct vecring_fds *fds,
			      struct vecring_error *error);

/* Whether the data path has caught the peer breaking the protocol. */
bool vecring_connection_is_broken(const struct vecring_connection *connection);

/* Whether the peer's memory is mapped, and it has ever published a frame there. */
bool vecring_connection_has_frames(const struct vecring_connection *connection);

/* The peer has left. It may keep its memory and publish more, but nobody will wait for that. */
void vecring_connection_mark_end(struct vecring_connection *connection);

/* Frames before that mark which a queue has yet to read. Safe while the data path runs. */
uint64_t vecring_connection_rx_backlog(const struct vecring_connection *connection);

/* How full a side's fullest ring is, from 0 to 1. Safe while the data path runs. */
double vecring_side_fill(const struct vecring_side *side, bool own);

/* With the data path out: frames that we have published and the peer has not read. */
uint64_t vecring_connection_tx_backlog(const struct vecring_connection *connection);

/* With the data path out: pass over all unread frames, and return how many they were. */
uint64_t vecring_connection_abandon(struct vecring_connection *connection);

/* For the link's thread: the peer can make this wait. Takes NULL too. */
void vecring_connection_free(struct vecring_connection *connection);

#endif
