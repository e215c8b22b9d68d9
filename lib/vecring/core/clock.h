/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef VECRING_CLOCK_H
#define VECRING_CLOCK_H

#include <stdint.h>
#include <time.h>

#define VECRING_MS 1000000ULL
#define VECRING_SECOND 1000000000ULL

static inline uint64_t
vecring_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * VECRING_SECOND + now.tv_nsec;
}

#endif
