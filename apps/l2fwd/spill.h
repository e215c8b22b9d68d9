/* SPDX-License-Identifier: BSD-3-Clause */

/* Frames in place go into mbufs when they must wait, or their output takes nothing else. */
#ifndef L2FWD_SPILL_H
#define L2FWD_SPILL_H

#include "port/in_place.h"

extern vn_counter_t drop_no_buffer;

/*
 * Make the buffer hold copies of these frames of "rxq", which may be in it now. Those that the pool
 * has no mbuf for are drops of "txq".
 */
void spill(struct vn_tx_buffer *buffer, struct vn_queue *rxq, struct vn_queue *txq,
	   struct vn_frame *const *frames, uint16_t count);

#endif
