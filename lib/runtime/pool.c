/* SPDX-License-Identifier: BSD-3-Clause */
#include <sys/mman.h>

#include <rte_malloc.h>
#include <rte_mbuf_pool_ops.h>

#include "common/scripts.h"
#include "runtime.h"

#define CACHE_SIZE 256
#define SPARE 1024
#define EAL_MEMORY_OF_PORT (96 << 10) /* a link's driver takes under half of this */

static unsigned int
ring_mbufs(bool receives)
{
	return (receives ? VN_RX_DESCRIPTORS : 0) + VN_TX_DESCRIPTORS;
}

static unsigned int
burst_mbufs(const struct vn_runtime *rt, uint32_t longest, uint32_t room)
{
	/* A switch makes a second form of each frame that leaves both tagged and untagged. */
	return RTE_ALIGN_CEIL(rt->settings.burst, 4) * (longest / room + 1) *
	       (1 + rt->changes_ports);
}

static unsigned int
mbufs_of_port(const struct vn_runtime *rt, const struct vn_port *port, uint32_t room, bool receives)
{
	const uint32_t longest = RTE_MAX(port->max_mtu + VN_FRAME_OVERHEAD, port->max_frame);
	/* A link's frames wait in its ring for mbufs, so links can share those for long chains. */
	const bool shares = rt->app->receive_only && port->kind == VN_PORT_VECRING;
	unsigned int held = burst_mbufs(rt, shares ? 0 : longest, room);

	if (port->kind == VN_PORT_VIRTUAL || port->kind == VN_PORT_PCI)
		held += ring_mbufs(receives);
	return port->queues * held + port->extra_mbufs;
}

/*
 * A NIC gives sent mbufs back only when its ring is nearly full, and a frame may leave by any
 * port. So each pool must be able to fill every ring at once, and every task's burst too.
 */
static unsigned int
mbufs_needed(const struct vn_runtime *rt, uint32_t room, bool receives)
{
	unsigned int count = SPARE + rte_lcore_count() * 2 * CACHE_SIZE;

	if (rt->app->receive_only)
		count += rte_lcore_count() * burst_mbufs(rt, UINT16_MAX, room);
	VN_FOREACH_PORT (port, rt)
		count += mbufs_of_port(rt, port, room, receives);
	return count;
}

static unsigned int
mbufs_for_later(const struct vn_runtime *rt, uint32_t room)
{
	const unsigned int links = VN_MAX_PORTS - rt->port_count;

	if (!rt->changes_ports)
		return 0;
	return vn_queues_wanted(rt) * (links * burst_mbufs(rt, rt->settings.mtu, room) +
				       rt->spare_devices * ring_mbufs(true));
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
	const unsigned int count = receives ? rt->pool_size : mbufs_needed(rt, room, false);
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
			"with %s/setup-hugepages.sh, or lower --queues or --mtu",
			count, (size_t)count * (room + 384) >> 20, vn_scripts());
	rte_mempool_obj_iter(*result, rte_pktmbuf_init, NULL);
	if (!receives)
		rte_mempool_obj_iter(*result, zero, NULL);
	return 0;
}

static int
node_of(const struct vn_port *port)
{
	return port->kind == VN_PORT_HOST ? SOCKET_ID_ANY : rte_eth_dev_socket_id(port->id);
}

/* The mbuf size that ports added later may need, unless their frames are chains. */
static uint32_t
room_for_later(const struct vn_runtime *rt)
{
	const uint32_t mtu = rt->changes_ports ? rt->settings.mtu : 0;

	return vn_room_for(mtu) > mtu ? RTE_MAX(vn_room_for(mtu), vn_kernel_port_room(mtu))
				      : vn_room_for(mtu);
}

/* All pools exist before any port starts, since zero-copy memif shares only the memory it finds. */
int
vn_pools_create(struct vn_runtime *rt)
{
	/* Held meanwhile, so that the pools leave some of the EAL's memory for later ports. */
	void *held = rt->changes_ports
			     ? rte_malloc(NULL, (size_t)VN_MAX_PORTS * EAL_MEMORY_OF_PORT, 0)
			     : NULL;
	uint32_t room = room_for_later(rt);
	int ret = 0;

	VN_FOREACH_PORT (port, rt)
		room = RTE_MAX(room, port->room);
	rt->room = room;
	rt->pool_size = mbufs_needed(rt, room, true) + mbufs_for_later(rt, room);
	for (unsigned int i = 0; ret == 0 && i < rt->port_count; i++) {
		struct vn_port *port = &rt->ports[i];

		ret = create(rt, true, room, node_of(port), &port->pool);
		if (ret == 0 && port->needs_zeros)
			ret = create(rt, false, room, node_of(port), &port->zeros);
	}
	rte_free(held);
	return ret;
}

int
vn_pool_share(const struct vn_runtime *rt, struct vn_port *port)
{
	const uint32_t room = RTE_MAX(rt->room, port->room);
	const unsigned int needed =
		mbufs_needed(rt, room, true) + mbufs_of_port(rt, port, room, true);

	if (room > rt->room && port->mtu <= rt->settings.mtu)
		return vn_bad_input(
			"%s has an MTU of %u, too large to be added later: name it when the switch starts",
			port->name, port->mtu);
	if (room > rt->room)
		return vn_bad_input("%s has an MTU of %u, too large for the buffers: lower it, or "
				    "restart with --mtu %u",
				    port->name, port->mtu, port->mtu);
	if (needed > rt->pool_size)
		return vn_bad_input("no buffers are left for %s: remove a port, or restart with "
				    "more --spare-devices",
				    port->name);
	return create(rt, true, room, node_of(port), &port->pool);
}
