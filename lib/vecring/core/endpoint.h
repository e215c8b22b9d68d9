/* SPDX-License-Identifier: BSD-3-Clause */

/* Where the two ends meet: the socket DIR/DOMAIN/LINK.sock. All sockets are non-blocking. */
#ifndef VECRING_ENDPOINT_H
#define VECRING_ENDPOINT_H

#include "config.h"

struct vecring_listener {
	int fd;
	int directory;
	ino_t inode; /* to tell our socket from a successor's */
};

#define VECRING_NO_LISTENER ((struct vecring_listener){.fd = -1, .directory = -1})

/* Create the directory and the socket. A dead master's socket is the only thing ever replaced. */
int vecring_listener_open(struct vecring_listener *listener, const struct vecring_config *config,
			  struct vecring_error *error);

/* Whether its path no longer leads to it. */
bool vecring_listener_is_gone(const struct vecring_listener *listener,
			      const struct vecring_config *config);

bool vecring_listener_same_directory(const struct vecring_listener *a,
				     const struct vecring_listener *b);

/*
 * Remove the socket. The directory stays, since containers have it mounted, and so does the peer's
 * address, for one that starts while the master is away.
 */
void vecring_listener_unlink(const struct vecring_listener *listener,
			     const struct vecring_config *config);

/* Unlink and close it. A client that is still waiting can make this wait. */
void vecring_listener_close(struct vecring_listener *listener, const struct vecring_config *config);

/* Returns a tracked socket, -EAGAIN while there is no master, or another negative errno. */
int vecring_connect(const struct vecring_config *config, struct vecring_error *error);

/* Whether permissions keep this process from the link's socket. */
bool vecring_socket_is_forbidden(const struct vecring_config *config);

/* Visit each DOMAIN/LINK that has a socket in the default DIR. Its master may have died. */
void vecring_each_master(void (*visit)(const char *name, void *context), void *context);

#endif
