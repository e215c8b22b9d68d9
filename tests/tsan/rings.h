/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Included first in every file of the TSan build, so that TSan can follow DPDK's rings. That takes
 * their C11 form, and an acquire where one producer waits for another to publish.
 */
#ifndef TSAN_RINGS_H
#define TSAN_RINGS_H

#if __has_include(<rte_pause.h>)
#define RTE_USE_C11_MEM_MODEL
#include <rte_config.h>
#include <rte_pause.h>
#define rte_wait_until_equal_32(address, expected, order)                                          \
	rte_wait_until_equal_32(address, expected, __ATOMIC_ACQUIRE)
#endif

#endif
