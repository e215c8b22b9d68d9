/* SPDX-License-Identifier: BSD-3-Clause */

/* Sending a batch. All of this is for the worker whose batch it is. */
#ifndef L2FWD_SWITCH_OUTPUT_H
#define L2FWD_SWITCH_OUTPUT_H

#include "spill.h"
#include "state.h"

static inline struct vn_tx_buffer *
buffer_at(char *buffers, size_t buffer_size, size_t output)
{
	return (struct vn_tx_buffer *)(buffers + output * buffer_size);
}

/* A link counts the bytes of frames in place as it copies them. */
static __rte_always_inline void
buffer_set(struct vn_tx_buffer *buffer, size_t index, union vn_packet packet, bool in_place)
{
	if (in_place) {
		buffer->frames[index] = packet.frame;
	} else {
		buffer->mbufs[index] = packet.mbuf;
		buffer->bytes += packet.mbuf->pkt_len;
	}
}

/* There is at least one packet. */
static __rte_always_inline void
batch_put(struct batch *batch, size_t output, struct vn_tx_buffer *buffer,
	  const union vn_packet *packets, size_t count, bool in_place)
{
	const size_t before = buffer->count;

	if (unlikely(before == 0))
		batch->outputs[batch->count++] = output;
	buffer->count = before + count;
	buffer_set(buffer, before, packets[0], in_place);
	if (unlikely(count > 1))
		for (size_t i = 1; i < count; i++)
			buffer_set(buffer, before + i, packets[i], in_place);
}

/* Offer an output the frames of this task's batch, and return how many it took. */
static inline uint16_t
output_offer(const struct switch_task *self, struct vn_tx_buffer *buffer, struct vn_queue *txq)
{
	if (unlikely(self->batch->unfinished) && !txq->port->takes_unfinished)
		return vn_tx_buffer_finish(buffer, txq);
	return vn_tx_buffer_send(buffer, txq);
}

/* Before the workers run. */
int output_plan(struct vswitch *sw);

/* Send a new batch, and give it back unless the task is to wait. "longest" is its longest frame. */
enum vn_task_state output_send(struct switch_task *self, uint32_t longest);

/* Try again with one that has waited. */
enum vn_task_state output_resume(struct switch_task *self);

/* As output_send(), for a burst of "count" frames that were read in place, which it releases. */
enum vn_task_state output_write(struct switch_task *self, uint16_t count, uint32_t longest);

/* A port has left: drop what it sent, and what was for it, that any batch still holds. */
void output_forget(struct vswitch *sw, unsigned int worker, unsigned int id);

#endif
