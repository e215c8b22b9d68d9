/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef VN_LOCK_H
#define VN_LOCK_H

#include <stdbool.h>
#include <sys/file.h>
#include <unistd.h>

#include "clock.h"

/* A killed program keeps its files until its memory is freed, well after kill(1) has returned. */
#define VN_EXIT_TIME (2 * VN_SECOND)

/* Take a lock that a program holds for its whole life. Returns false if one still does. */
static inline bool
vn_lock_file(int fd)
{
	const uint64_t deadline = vn_now() + VN_EXIT_TIME;

	while (flock(fd, LOCK_EX | LOCK_NB) < 0) {
		if (vn_now() >= deadline)
			return false;
		usleep(10000);
	}
	return true;
}

#endif
