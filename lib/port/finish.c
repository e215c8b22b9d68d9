/* SPDX-License-Identifier: BSD-3-Clause */

/* Sending unfinished frames on a port that does not take them. */
#include "packet/unfinished.h"
#include "queue.h"

#define PIECE 64

/* Some of a transmit buffer's frames, as they will leave. */
struct piece {
	uint16_t count;
	struct rte_mbuf *mbufs[PIECE];
	struct {
		uint32_t len;
		uint16_t place; /* of its original in the buffer */
		bool made, cut, last;
	} origins[PIECE];
};

/* Returns whether the whole frame went in. */
static bool
add_frame(struct piece *piece, struct rte_mbuf *mbuf, uint16_t place, uint32_t index)
{
	struct vn_finisher finisher = {.count = 1};
	const bool made = vn_is_unfinished(mbuf) && vn_finisher_resume(&finisher, mbuf);

	for (; index < finisher.count && piece->count < PIECE; index++) {
		struct rte_mbuf *next = made ? vn_finisher_make(&finisher, index) : mbuf;

		if (!next)
			break;
		piece->mbufs[piece->count] = next;
		piece->origins[piece->count++] =
			(typeof(piece->origins[0])){next->pkt_len, place, made, finisher.count > 1,
						    index == finisher.count - 1};
	}
	return index == finisher.count;
}

static void
count_sent(struct vn_tx_buffer *buffer, struct vn_queue *txq, const struct piece *piece, uint16_t i)
{
	vn_count(&txq->counters[VN_TX_PACKETS], 1);
	vn_count(&txq->counters[VN_TX_BYTES], piece->origins[i].len);
	vn_count(&txq->segments, piece->origins[i].cut);
	buffer->segment++;
	if (!piece->origins[i].last)
		return;
	vn_count(&txq->segmented, piece->origins[i].cut);
	if (piece->origins[i].made)
		rte_pktmbuf_free(buffer->mbufs[buffer->first]);
	buffer->first++;
	buffer->count--;
	buffer->segment = 0;
}

/* Returns whether the queue may take more. */
static bool
send_piece(struct vn_tx_buffer *buffer, struct vn_queue *txq)
{
	const uint16_t end = buffer->first + buffer->count;
	struct piece piece;
	uint16_t sent;

	piece.count = 0;
	for (uint16_t place = buffer->first;
	     place < end && add_frame(&piece, buffer->mbufs[place], place,
				      place == buffer->first ? buffer->segment : 0);)
		place++;
	sent = piece.count ? vn_hook_send(txq->hooks, txq, piece.mbufs, piece.count) : 0;
	for (uint16_t i = 0; i < piece.count; i++)
		if (i < sent)
			count_sent(buffer, txq, &piece, i);
		else if (piece.origins[i].made)
			rte_pktmbuf_free(piece.mbufs[i]);
		else /* a port may have put a copy in its place */
			buffer->mbufs[piece.origins[i].place] = piece.mbufs[i];
	return sent > 0 && sent == piece.count;
}

uint16_t
vn_tx_buffer_finish(struct vn_tx_buffer *buffer, struct vn_queue *txq)
{
	const uint16_t first = buffer->first;

	while (buffer->count > 0 && send_piece(buffer, txq))
		;
	buffer->bytes = vn_bytes(buffer->mbufs + buffer->first, buffer->count);
	return buffer->first - first;
}
