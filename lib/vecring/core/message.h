/* SPDX-License-Identifier: BSD-3-Clause */

/* Handshake messages: sending, receiving and checking them. Nothing here blocks. */
#ifndef VECRING_MESSAGE_H
#define VECRING_MESSAGE_H

#include "error.h"
#include "wire.h"

struct vecring_fds {
	unsigned int count;
	int fd[VECRING_MAX_FDS];
};

/* Close those that are not -1. */
void vecring_fds_close(struct vecring_fds *fds);

/* Fills in the magic number. "fds" may be NULL. Returns 0 or a negative errno. */
int vecring_message_send(int socket, struct vecring_message message, const struct vecring_fds *fds);

/*
 * Returns 0, -EAGAIN when nothing waits, -ECONNRESET when the peer has gone, or what
 * vecring_message_check() does. Only on success are there descriptors to close.
 */
int vecring_message_receive(int socket, struct vecring_message *message, struct vecring_fds *fds,
			    struct vecring_error *error);

/* Returns 0, -EPROTONOSUPPORT when no version is common to both ends, or -EPROTO. */
int vecring_message_check(const struct vecring_message *message, size_t len,
			  struct vecring_error *error);

const char *vecring_refusal_text(unsigned int refusal);

#endif
