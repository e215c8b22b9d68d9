/* SPDX-License-Identifier: BSD-3-Clause */

/* Handshake messages: sending, receiving and checking them. Only descriptors can block. */
#ifndef VECRING_MESSAGE_H
#define VECRING_MESSAGE_H

#include "error.h"
#include "wire.h"

struct vecring_fds {
	unsigned int count;
	int fd[VECRING_MAX_FDS];
};

/* vecring_fd_discard() each of them. */
void vecring_fds_discard(struct vecring_fds *fds);

/* Fills in the magic number. "fds" may be NULL. Returns 0 or a negative errno. */
int vecring_message_send(int socket, struct vecring_message message, const struct vecring_fds *fds);

/* "limits" may be NULL. Its tx_rings, or its lines in all, is the most that this side takes. */
void vecring_message_refuse(int socket, enum vecring_refusal refusal,
			    const struct vecring_hello *limits);

/*
 * Returns 0, -EAGAIN when nothing waits, -ECONNRESET when the peer has gone, or what
 * vecring_message_check() does. Only on success are there descriptors to discard. More than
 * "most_fds" are an error, and never enter the process.
 */
int vecring_message_receive(int socket, struct vecring_message *message, struct vecring_fds *fds,
			    unsigned int most_fds, struct vecring_error *error);

/* Returns 0, -EPROTONOSUPPORT when no version is common to both ends, or -EPROTO. */
int vecring_message_check(const struct vecring_message *message, size_t len,
			  struct vecring_error *error);

/* Put a REFUSE message into words. Returns -ECONNREFUSED. */
int vecring_message_explain(const struct vecring_message *refusal, struct vecring_error *error);

#endif
