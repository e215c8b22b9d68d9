/* SPDX-License-Identifier: BSD-3-Clause */

/* A set of ports, by id. One thread changes it, and any may read. */
#ifndef L2FWD_SET_H
#define L2FWD_SET_H

#include <stdatomic.h>

#include "config/settings.h"

#define SET_WORDS (VN_MAX_PORTS / 64)

struct port_set {
	_Atomic uint64_t word[SET_WORDS];
};

/* The ids that the bits of one word stand for. */
#define FOREACH_IN_WORD(id, index, bits)                                                           \
	for (uint64_t id, rest_ = (bits);                                                          \
	     rest_ && (id = (index)*64 + __builtin_ctzll(rest_), true); rest_ &= rest_ - 1)

static inline bool
set_has(const struct port_set *set, size_t id)
{
	return atomic_load_explicit(&set->word[id / 64], memory_order_acquire) >> id % 64 & 1;
}

/* This leaves a page that needs no change as it is, and perhaps never allocated. */
static inline void
set_change(struct port_set *set, unsigned int id, bool has)
{
	if (set_has(set, id) != has)
		atomic_store_explicit(&set->word[id / 64], set->word[id / 64] ^ 1ULL << id % 64,
				      memory_order_release);
}

#endif
