/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A port's counters: the frames and bytes each way, and one for each reason to drop a frame. The
 * code that drops for a reason registers it. docs/counters.md defines them all.
 */
#ifndef VN_COUNTERS_H
#define VN_COUNTERS_H

#include "util/count.h"

/* An index into a port's counts. */
typedef unsigned int vn_counter_t;

enum {
	VN_RX_PACKETS,
	VN_RX_BYTES,
	VN_TX_PACKETS,
	VN_TX_BYTES,
	VN_FIRST_DROP,
};

#define VN_MAX_COUNTERS 48

/* How many there are, and their names. Neither changes once main() has started. */
extern unsigned int vn_counter_count;
extern const char *vn_counter_names[VN_MAX_COUNTERS];

/* A name that has been registered gets the same counter again. The name must last. */
vn_counter_t vn_drop_register(const char *name);

/* Define a variable that holds a drop reason's counter. "static" may come before it. */
#define VN_DROP_REASON(variable, name)                                                             \
	vn_counter_t variable;                                                                     \
	__attribute__((constructor)) static void register_##variable(void)                         \
	{                                                                                          \
		variable = vn_drop_register(name);                                                 \
	}                                                                                          \
	extern vn_counter_t variable

#endif
