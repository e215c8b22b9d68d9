/* SPDX-License-Identifier: BSD-3-Clause */
#include "in_place.h"

bool
vn_hooks_need_frames(const struct vn_queue *queue)
{
	for (const struct vn_hook *hook = queue->hooks; hook; hook = hook->next)
		if (!hook->needs_frames || hook->needs_frames(hook))
			return true;
	return false;
}

void
vn_hooks_skipped(const struct vn_queue *queue, uint16_t count)
{
	for (const struct vn_hook *hook = queue->hooks; hook; hook = hook->next)
		if (hook->skipped)
			hook->skipped(hook, count);
}

uint32_t
vn_unread(struct vn_queue *txq)
{
	uint32_t count;

	if (txq->lock)
		vn_queue_lock(txq->lock);
	count = txq->frame_ops->unread(txq->frame_context);
	if (txq->lock)
		vn_queue_unlock(txq->lock);
	return count;
}
