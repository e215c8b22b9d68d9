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

/* Create the directory and the socket. A dead master's socket is the only thing ever replaced. */
int vecring_listener_open(struct vecring_listener *listener, const struct vecring_config *config,
			  struct vecring_error *error);

/* Remove the socket. The directory stays, since containers have it mounted. */
void vecring_listener_close(struct vecring_listener *listener, const struct vecring_config *config);

/* Returns a socket, -EAGAIN while there is no master, or another negative errno. */
int vecring_connect(const struct vecring_config *config, struct vecring_error *error);

/* Visit each DOMAIN/LINK that has a socket in the default DIR. Its master may have died. */
void vecring_each_master(void (*visit)(const char *name, void *context), void *context);

#endif
