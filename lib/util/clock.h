/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef VN_CLOCK_H
#define VN_CLOCK_H

#include <stdint.h>
#include <time.h>

#define VN_US 1000ULL
#define VN_MS 1000000ULL
#define VN_SECOND 1000000000ULL
#define VN_NEVER UINT64_MAX

/* All times are in nanoseconds. The EAL's TSC rate is rounded to 10 MHz: too coarse to pace by. */
static inline uint64_t
vn_clock(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * VN_SECOND + now.tv_nsec;
}

static inline uint64_t
vn_now(void)
{
	return vn_clock(CLOCK_MONOTONIC);
}

static inline struct timespec
vn_timespec(uint64_t nanoseconds)
{
	return (struct timespec){(time_t)(nanoseconds / VN_SECOND),
				 (long)(nanoseconds % VN_SECOND)};
}

#endif
