/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Memory of past connections that a peer still holds.
 *
 * Each connection gets fresh memory, and the seals forbid taking the old pages back, so a peer
 * that reconnects and keeps its descriptors could pin every hugepage of the host. inotify tells
 * when a memfd's last holder lets go, and the link lends no more while too many are out.
 *
 * All links share one inotify instance, since a user may have only 128 by default.
 */
#ifndef VECRING_LOANS_H
#define VECRING_LOANS_H

#include <stdbool.h>
#include <sys/queue.h>

/* The control and ring memory of four connections. A peer that is draining holds one's. */
#define VECRING_MAX_LOANS 8

struct vecring_loans {
	LIST_ENTRY(vecring_loans) entry;
	unsigned int count;
	int watches[VECRING_MAX_LOANS + 1]; /* a connection may add two to the last free place */
};

void vecring_loans_init(struct vecring_loans *loans);
void vecring_loans_fini(struct vecring_loans *loans);

/* Follow a memfd that the peer is about to get. Needs /proc, and does nothing without it. */
void vecring_loans_add(struct vecring_loans *loans, int memfd);

/* Ask before each connection, when this side has unmapped the last. */
bool vecring_loans_exhausted(struct vecring_loans *loans);

#endif
