/* SPDX-License-Identifier: BSD-3-Clause */

/* What a port's keys ask of its frames before they are switched, and the way of a wired port. */
#ifndef L2FWD_INGRESS_H
#define L2FWD_INGRESS_H

#include "state.h"

extern vn_counter_t drop_disabled, drop_policed, drop_denied;

/* The address of the spanning tree protocols: the IEEE's two, and Cisco's for each VLAN. */
static inline bool
is_bpdu(const uint8_t *destination)
{
	return (memcmp(destination, "\x01\x80\xc2\0\0", 5) == 0 && (destination[5] & ~8) == 0) ||
	       memcmp(destination, "\x01\0\x0c\xcc\xcc\xcd", RTE_ETHER_ADDR_LEN) == 0;
}

/*
 * For a task whose rules are "screened", and that has a batch. Returns how many frames are still to
 * be switched. If any but the last have gone, "*packets" is then "kept", which lists them. Frames
 * in place may have moved to the worker's own memory.
 */
unsigned int ingress_screen(struct switch_task *self, union vn_packet **packets, unsigned int count,
			    union vn_packet *kept);

#endif
