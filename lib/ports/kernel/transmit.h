/* SPDX-License-Identifier: BSD-3-Clause */

/* Sending on a kernel interface, through a packet socket. */
#ifndef VN_KERNEL_TRANSMIT_H
#define VN_KERNEL_TRANSMIT_H

#include <net/if.h>

#include "port/port.h"

struct vn_transmitter {
	alignas(RTE_CACHE_LINE_SIZE) int fd; /* or -1 */
	_Atomic int index;                   /* of the interface */
	struct vn_queue *txq;
};

/* Make it a queue's "burst". Returns 0 or a negative errno. */
int vn_transmitter_open(struct vn_transmitter *transmitter, struct vn_queue *txq, int index);
void vn_transmitter_close(struct vn_transmitter *transmitter);

#endif
