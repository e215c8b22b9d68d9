/* SPDX-License-Identifier: BSD-3-Clause */
#include "spill.h"

VN_DROP_REASON(drop_no_buffer, "tx_no_buffer");

void
spill(struct vn_tx_buffer *buffer, struct vn_queue *rxq, struct vn_queue *txq,
      struct vn_frame *const *frames, uint16_t count)
{
	struct rte_mbuf *mbufs[VN_MAX_BURST];
	const uint16_t copied = vn_copy_to_mbufs(rxq, frames, mbufs, count);

	memcpy(buffer->mbufs, mbufs, copied * sizeof(void *));
	vn_tx_buffer_filled(buffer, copied);
	vn_count_drops(txq, drop_no_buffer, count - copied);
}
