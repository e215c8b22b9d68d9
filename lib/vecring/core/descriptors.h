/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The descriptors of all the links in a process.
 *
 * Each link reserves what an ordinary connection needs, and a peer that wants more gets it only
 * from what is left over. A forked child closes its copies: they would hide the parent's death from
 * its peers, and keep the memory of past connections alive.
 */
#ifndef VECRING_DESCRIPTORS_H
#define VECRING_DESCRIPTORS_H

#include <stdbool.h>

/*
 * Reserve descriptors, if every reservation can then still be met. The first is for a link itself.
 * The second is for a peer that wants more, and leaves a good share to the application.
 */
bool vecring_fd_reserve(int count);
bool vecring_fd_reserve_spare(int count);
void vecring_fd_unreserve(int count);

int vecring_fd_limit(void);

/* Record a new descriptor, and return it. -1 passes through, and errno is kept. */
int vecring_fd_track(int fd);

/* Between these two, no thread can fork. Only vecring_fd_track() may be called there. */
void vecring_fork_lock(void);
void vecring_fork_unlock(void);

/* Close a descriptor that no peer can have written to. Takes -1 too. */
void vecring_fd_close(int fd);

/*
 * Close one that came from a peer, or a socket that may have a peer's descriptors queued in it.
 * That can take as long as the peer likes, so only the link's own thread may do it, with no lock.
 */
void vecring_fd_discard(int fd);

#endif
