/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Emptying a bell. Reading one can block, however it is asked: the peer may have queued a
 * descriptor that is slow to close, or be stuck in a read of its own copy. So the data path waits
 * for a bell's edges and never reads it, and has the link's thread do that before it fills.
 */
#ifndef VECRING_BELL_H
#define VECRING_BELL_H

#include <linux/sockios.h>
#include <stdbool.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

/* With Linux's default buffer, a bell holds over 200 chimes. */
#define VECRING_BELL_FILLING 32

/* This never waits. */
static inline bool
vecring_bell_is_filling(int bell)
{
	int chimes;

	return ioctl(bell, SIOCINQ, &chimes) == 0 && chimes >= VECRING_BELL_FILLING;
}

/* For the link's thread. Returns false if a descriptor was among the chimes. */
static inline bool
vecring_bell_empty(int bell)
{
	char chimes[4096];
	struct iovec data = {.iov_base = chimes, .iov_len = sizeof(chimes)};
	struct msghdr header = {.msg_iov = &data, .msg_iovlen = 1};

	return recvmsg(bell, &header, MSG_DONTWAIT) < 0 || !(header.msg_flags & MSG_CTRUNC);
}

#endif
