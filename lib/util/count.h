/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef VN_COUNT_H
#define VN_COUNT_H

#include <stdatomic.h>
#include <stdint.h>

/* One thread adds and any may read, so this needs no locked instruction. */
static inline void
vn_count(_Atomic uint64_t *counter, uint64_t amount)
{
	atomic_store_explicit(counter, atomic_load_explicit(counter, memory_order_relaxed) + amount,
			      memory_order_relaxed);
}

#endif
