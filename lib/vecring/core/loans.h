/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Memory of past connections that a peer still holds.
 *
 * Each connection gets fresh memory, and the seals forbid taking the old pages back, so a peer
 * that reconnects and keeps its descriptors could pin every hugepage of the host. inotify tells
 * when a memfd's last holder lets go, and the link lends no more while too many are out.
 */
#ifndef VECRING_LOANS_H
#define VECRING_LOANS_H

#include <stdbool.h>

struct vecring_loans {
	int inotify; /* -1 until the first loan */
	unsigned int outstanding;
};

/* Follow a memfd that this side is about to close. Needs /proc, and does nothing without it. */
void vecring_loans_add(struct vecring_loans *loans, int memfd);

bool vecring_loans_exhausted(struct vecring_loans *loans);

void vecring_loans_close(struct vecring_loans *loans);

#endif
