/* SPDX-License-Identifier: BSD-3-Clause */
#include <sys/mman.h>

#include <rte_mbuf_pool_ops.h>

#include "runtime.h"

#define CACHE_SIZE 256
#define SPARE 1024

/*
 * A NIC gives sent mbufs back only when its ring is nearly full, and a frame may leave by any
 * port. So each pool must be able to fill every ring at once, and every task's burst too.
 */
static unsigned int
mbufs_needed(const struct vn_runtime *rt, uint32_t room, bool receives)
{
	unsigned int count = SPARE + rte_lcore_count() * 2 * CACHE_SIZE;

	VN_FOREACH_PORT (port, rt) {
		uint32_t longest = RTE_MAX(port->max_mtu + VN_FRAME_OVERHEAD, port->max_frame);
		unsigned int held = RTE_ALIGN_CEIL(rt->settings.burst, 4) * (longest / room + 1);

		if (port->kind != VN_PORT_VECRING && port->kind != VN_PORT_KERNEL)
			held += (receives ? VN_RX_DESCRIPTORS : 0) + VN_TX_DESCRIPTORS;
		count += port->queues * held + port->extra_mbufs;
	}
	return count;
}

static bool
needs_dma(const struct vn_runtime *rt)
{
	VN_FOREACH_PORT (port, rt)
		if (port->kind == VN_PORT_PCI)
			return true;
	return false;
}

static struct rte_mempool *
create_empty(const char *name, unsigned int count, uint32_t room, int socket, unsigned int flags)
{
	struct rte_pktmbuf_pool_private sizes = {.mbuf_data_room_size =
							 RTE_PKTMBUF_HEADROOM + room};
	struct rte_mempool *pool = rte_mempool_create_empty(
		name, count, sizeof(struct rte_mbuf) + sizes.mbuf_data_room_size, CACHE_SIZE,
		sizeof(sizes), socket, flags);

	if (pool) {
		rte_mempool_set_ops_byname(pool, rte_mbuf_best_mempool_ops(), NULL);
		rte_pktmbuf_pool_init(pool, &sizes);
	}
	return pool;
}

static void
unmap(struct rte_mempool_memhdr *chunk, void *start)
{
	munmap(start, chunk->len);
}

static struct rte_mempool *
create_on_heap(const char *name, unsigned int count, uint32_t room)
{
	struct rte_mempool *pool =
		create_empty(name, count, room, SOCKET_ID_ANY, RTE_MEMPOOL_F_NO_IOVA_CONTIG);
	const size_t size =
		pool ? (count + 1UL) * (pool->header_size + pool->elt_size + pool->trailer_size)
		     : 0;
	char *start = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (start == MAP_FAILED || rte_mempool_populate_iova(pool, start, (uintptr_t)start, size,
							     unmap, start) < (int)count)
		return NULL;
	return pool;
}

static void
zero(struct rte_mempool *pool __rte_unused, void *context __rte_unused, void *object,
     unsigned int index __rte_unused)
{
	const struct rte_mbuf *mbuf = object;

	memset(mbuf->buf_addr, 0, mbuf->buf_len);
}

static int
create(const struct vn_runtime *rt, bool receives, uint32_t room, int socket,
       struct rte_mempool **result)
{
	unsigned int count = mbufs_needed(rt, room, receives);
	char name[RTE_MEMPOOL_NAMESIZE];

	snprintf(name, sizeof(name), "vecnet_%s_%d", receives ? "rx" : "tx", socket);
	*result = rte_mempool_lookup(name);
	if (*result)
		return 0;

	/* Kept whole within ordinary pages, all mbufs would start in the same set of the cache. */
	*result = create_empty(
		name, count, room, socket,
		rte_eal_has_hugepages() || needs_dma(rt) ? 0 : RTE_MEMPOOL_F_NO_IOVA_CONTIG);
	if (*result && rte_mempool_populate_default(*result) < 0) {
		rte_mempool_free(*result);
		*result = NULL;
	}
	/* The EAL's memory has run out, but only a NIC needs that kind. */
	if (!*result && !needs_dma(rt))
		*result = create_on_heap(name, count, room);
	if (!*result)
		return vn_failure(
			"not enough memory for %u mbufs (%zu MiB): reserve more hugepages "
			"with scripts/setup-hugepages.sh, or lower --queues or --mtu",
			count, (size_t)count * (room + 384) >> 20);
	rte_mempool_obj_iter(*result, rte_pktmbuf_init, NULL);
	if (!receives)
		rte_mempool_obj_iter(*result, zero, NULL);
	return 0;
}

int
vn_pools_create(struct vn_runtime *rt)
{
	uint32_t room = RTE_MBUF_DEFAULT_DATAROOM;

	VN_FOREACH_PORT (port, rt)
		room = RTE_MAX(room, port->room);
	for (unsigned int i = 0; i < rt->port_count; i++) {
		struct vn_port *port = &rt->ports[i];
		int ret = create(rt, true, room, rte_eth_dev_socket_id(port->id), &port->pool);

		if (ret < 0)
			return ret;
	}
	return 0;
}

int
vn_pool_of_zeros(const struct vn_runtime *rt, const struct vn_port *port, struct rte_mempool **pool)
{
	return create(rt, false, rte_pktmbuf_data_room_size(port->pool) - RTE_PKTMBUF_HEADROOM,
		      rte_eth_dev_socket_id(port->id), pool);
}
