/* SPDX-License-Identifier: BSD-3-Clause */

/* From mbufs into the kernel. */
#include "interface.h"
#include "packet/vnet.h"

void
vn_kni_send(struct vn_kni *kni, unsigned int queue, struct rte_mbuf **mbufs, unsigned int count)
{
	struct vn_kni_inbound *in = &kni->inbound[queue];
	struct vn_vnet_message message;

	for (unsigned int done = 0; done < count;) {
		unsigned int merged, frames;
		int ret = -EMSGSIZE;

		merged = kni->backend->offloads
				 ? vn_vnet_merge(&message, mbufs + done, count - done)
				 : 0;
		if (merged || vn_vnet_build(&message, mbufs[done], kni->config.unmarked_offloads))
			ret = kni->backend->write(&kni->device, queue, message.parts,
						  message.count);
		frames = RTE_MAX(merged, 1U);
		if (ret == 0) {
			vn_count(&in->frames, frames);
			vn_count(&in->coalesced, merged);
		} else {
			vn_count(ret == -ENETDOWN || ret == -ENODEV ? &in->down : &in->errors,
				 frames);
		}
		done += frames;
	}
	rte_pktmbuf_free_bulk(mbufs, count);
}
