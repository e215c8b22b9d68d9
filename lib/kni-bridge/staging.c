/* SPDX-License-Identifier: BSD-3-Clause */
#include "staging.h"

#include <stdatomic.h>
#include <unistd.h>

#define PATIENCE_US 100000
#define NAP_US 50

struct rte_mempool *
vn_staging_pool(unsigned int count, uint16_t room, struct vn_kni_error *error)
{
	static _Atomic unsigned int made;
	char name[RTE_MEMPOOL_NAMESIZE];
	struct rte_mempool *pool;

	snprintf(name, sizeof(name), "vecnet_staging%u", made++);
	pool = rte_pktmbuf_pool_create(name, count, 0, 0, RTE_PKTMBUF_HEADROOM + room,
				       SOCKET_ID_ANY);
	if (!pool)
		return vn_kni_fail(error, NULL,
				   "no memory for its %u mbufs: reserve hugepages, or give "
				   "the EAL more with -m",
				   count);
	return pool;
}

struct rte_mbuf *
vn_staging_gather(struct rte_mempool *pool, const struct iovec *parts, int count)
{
	struct rte_mbuf *head = rte_pktmbuf_alloc(pool), *last = head;

	/* The first part is the header. */
	for (int i = 1; last && i < count; i++) {
		for (size_t done = 0; last && done < parts[i].iov_len;) {
			const size_t len = RTE_MIN(parts[i].iov_len - done,
						   (size_t)rte_pktmbuf_tailroom(last));

			memcpy(rte_pktmbuf_mtod_offset(last, void *, last->data_len),
			       (const char *)parts[i].iov_base + done, len);
			last->data_len += len;
			head->pkt_len += len;
			done += len;
			if (done < parts[i].iov_len) {
				last = last->next = rte_pktmbuf_alloc(pool);
				head->nb_segs += last != NULL;
			}
		}
	}
	if (last)
		return head;
	rte_pktmbuf_free(head);
	return NULL;
}

ssize_t
vn_staging_flatten(const struct virtio_net_hdr *header, struct rte_mbuf *mbuf, void *buffer,
		   size_t size)
{
	const size_t len = sizeof(*header) + mbuf->pkt_len;
	uint8_t *to = mempcpy(buffer, header, sizeof(*header));

	for (const struct rte_mbuf *part = mbuf; len <= size && part; part = part->next)
		to = mempcpy(to, rte_pktmbuf_mtod(part, const void *), part->data_len);
	rte_pktmbuf_free(mbuf);
	return (ssize_t)len;
}

int
vn_staging_send(bool (*send)(void *context, struct rte_mbuf *mbuf), void *context,
		struct rte_mbuf *mbuf, bool *stalled)
{
	for (int waited = 0; !send(context, mbuf); waited += NAP_US) {
		if (*stalled || waited >= PATIENCE_US) {
			*stalled = true;
			rte_pktmbuf_free(mbuf);
			return -ENOBUFS;
		}
		usleep(NAP_US);
	}
	*stalled = false;
	return 0;
}
