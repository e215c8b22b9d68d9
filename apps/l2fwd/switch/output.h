/* SPDX-License-Identifier: BSD-3-Clause */

/* Sending a batch. All of this is for the worker whose batch it is. */
#ifndef L2FWD_SWITCH_OUTPUT_H
#define L2FWD_SWITCH_OUTPUT_H

#include "state.h"

extern vn_counter_t drop_no_buffer;

static inline struct vn_tx_buffer *
buffer_at(char *buffers, size_t buffer_size, size_t output)
{
	return (struct vn_tx_buffer *)(buffers + output * buffer_size);
}

static inline void
batch_put(struct batch *batch, size_t output, struct vn_tx_buffer *buffer, struct rte_mbuf *mbuf)
{
	if (unlikely(buffer->count == 0))
		batch->outputs[batch->count++] = output;
	buffer->mbufs[buffer->count++] = mbuf;
	buffer->bytes += mbuf->pkt_len;
}

/* Before the workers run. */
int output_plan(struct vswitch *sw);

/*
 * Send what the task's batch holds, and give that back unless the task is to wait. "longest" is the
 * longest frame of a new burst, or 0 when this is another try.
 */
enum vn_task_state output_send(struct switch_task *self, uint32_t longest);

/* A port has left: drop what it sent, and what was for it, that any batch still holds. */
void output_forget(struct vswitch *sw, unsigned int worker, unsigned int id);

#endif
