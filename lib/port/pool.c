/* SPDX-License-Identifier: BSD-3-Clause */
#include "pool.h"

#include <sys/mman.h>

#include <rte_malloc.h>
#include <rte_mbuf_pool_ops.h>

#include "util/scripts.h"

#define CACHE_SIZE 256
#define SPARE 1024
#define LARGE_FRAME_MBUFS 32
#define EAL_MEMORY_OF_PORT (96 << 10) /* a link's driver takes under half of this */

/* Of each pool that ports receive into. */
static struct {
	uint32_t room, size;
} planned;

static unsigned int
ring_mbufs(bool receives)
{
	return (receives ? VN_RX_DESCRIPTORS : 0) + VN_TX_DESCRIPTORS;
}

static unsigned int
burst_mbufs(uint32_t longest, uint32_t room)
{
	return RTE_ALIGN_CEIL(vn_port_policy.burst, VN_LONGEST_STEP) * (longest / room + 1);
}

static uint32_t
longest_frame(const struct vn_port *port)
{
	return RTE_MAX(port->max_mtu + VN_FRAME_OVERHEAD, port->max_frame);
}

static unsigned int
mbufs_of_port(const struct vn_port *port, uint32_t room, bool receives)
{
	/* A link's frames wait in its ring for mbufs, so links can share those for long chains. */
	const bool shares = vn_port_policy.receive_only && port->type->traits.lossless;
	unsigned int held = port->limits.has_rings ? ring_mbufs(receives) : 0;

	if (!vn_port_policy.switching)
		held += burst_mbufs(shares ? 0 : longest_frame(port), room);
	return port->queues * held + port->extra_mbufs;
}

/*
 * A NIC gives sent mbufs back only when its ring is nearly full, and a frame may leave by any
 * port. So each pool must be able to fill every ring at once, and every burst that is held too.
 */
static unsigned int
mbufs_needed(uint32_t room, bool receives)
{
	const struct vn_port_policy *policy = &vn_port_policy;
	unsigned int of_worker = 2 * CACHE_SIZE, count = SPARE;

	if (policy->receive_only)
		of_worker += burst_mbufs(UINT16_MAX, room);
	if (policy->switching)
		of_worker +=
			policy->bursts_held * (burst_mbufs(policy->mtu, room) + LARGE_FRAME_MBUFS) +
			8 * LARGE_FRAME_MBUFS;
	VN_FOREACH_PORT (port)
		count += mbufs_of_port(port, room, receives);
	return count + rte_lcore_count() * of_worker;
}

static bool
needs_dma(void)
{
	VN_FOREACH_PORT (port)
		if (port->spec->type->traits.needs_dma)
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

/* DPDK gives no IOVAs to a pool whose mbufs may cross pages, but a NIC may be added later. */
static void
use_virtual_address(struct rte_mempool *pool __rte_unused, void *context __rte_unused, void *object,
		    unsigned int index __rte_unused)
{
	struct rte_mbuf *mbuf = object;

	rte_mbuf_iova_set(mbuf, (uintptr_t)mbuf->buf_addr);
}

static bool
is_in_eal_memory(const struct rte_mempool *pool)
{
	return rte_mem_virt2memseg_list(STAILQ_FIRST(&pool->mem_list)->addr);
}

static int
create(bool receives, int socket, struct rte_mempool **result)
{
	const uint32_t room = planned.room;
	const unsigned int count = receives ? planned.size : mbufs_needed(room, false);
	char name[RTE_MEMPOOL_NAMESIZE];

	snprintf(name, sizeof(name), "vecnet_%s_%d", receives ? "rx" : "tx", socket);
	*result = rte_mempool_lookup(name);
	if (*result)
		return 0;

	/* Kept whole within ordinary pages, all mbufs would start in the same set of the cache. */
	*result = create_empty(
		name, count, room, socket,
		rte_eal_has_hugepages() || needs_dma() ? 0 : RTE_MEMPOOL_F_NO_IOVA_CONTIG);
	if (*result && rte_mempool_populate_default(*result) < 0) {
		rte_mempool_free(*result);
		*result = NULL;
	}
	/* The EAL's memory has run out, but only a NIC needs that kind. */
	if (!*result && !needs_dma())
		*result = create_on_heap(name, count, room);
	if (!*result)
		return vn_failure(
			"not enough memory for %u mbufs (%zu MiB): reserve more hugepages "
			"with %s/setup-hugepages.sh, or lower --queues or --mtu",
			count, (size_t)count * (room + 384) >> 20, vn_scripts());
	rte_mempool_obj_iter(*result, rte_pktmbuf_init, NULL);
	if (rte_eal_iova_mode() == RTE_IOVA_VA)
		rte_mempool_obj_iter(*result, use_virtual_address, NULL);
	if (!receives)
		rte_mempool_obj_iter(*result, zero, NULL);
	return 0;
}

/* All pools exist before any port starts, since zero-copy memif shares only the memory it finds. */
int
vn_pools_create(uint32_t room)
{
	const struct vn_port_policy *policy = &vn_port_policy;
	/* Held meanwhile, so that the pools leave some of the EAL's memory for later ports. */
	void *held = policy->switching
			     ? rte_malloc(NULL, (size_t)VN_MAX_DEVICES * EAL_MEMORY_OF_PORT, 0)
			     : NULL;
	unsigned int spares = policy->spare_devices;
	int ret = 0;

	VN_FOREACH_PORT (port) {
		room = RTE_MAX(room, port->room);
		spares += vn_port_waits(port);
	}
	planned.room = room;
	planned.size = mbufs_needed(room, true) + spares * vn_queues_wanted() * ring_mbufs(true);
	VN_FOREACH_PORT (port) {
		ret = ret ?: create(true, port->node, &port->pool);
		if (ret == 0 && port->needs_zeros)
			ret = create(false, port->node, &port->zeros);
	}
	/* So that the first port to be added does not have to wait for it. */
	if (ret == 0 && vn_port_count == 0)
		ret = create(true, SOCKET_ID_ANY, &(struct rte_mempool *){NULL});
	rte_free(held);
	return ret;
}

/* Frames of any pool may be sent to a NIC. */
static int
check_reach(const struct vn_port *added)
{
	if (!needs_dma())
		return 0;
	VN_FOREACH_PORT (port)
		if (port->pool && !is_in_eal_memory(port->pool))
			return vn_failure(
				"%s: the buffers did not fit in the EAL's memory, so no NIC can "
				"reach them: restart with more hugepages, or a larger -m",
				added->name);
	return 0;
}

int
vn_pool_share(struct vn_port *port)
{
	if (port->room > planned.room && port->mtu <= vn_port_policy.mtu)
		return vn_bad_input(
			"%s has an MTU of %u, too large to be added later: name it when the switch starts",
			port->name, port->mtu);
	if (port->room > planned.room)
		return vn_bad_input("%s has an MTU of %u, too large for the buffers: lower it, or "
				    "restart with --mtu %u",
				    port->name, port->mtu, port->mtu);
	if (mbufs_of_port(port, planned.room, true) > 0 &&
	    mbufs_needed(planned.room, true) > planned.size)
		return vn_fail(VN_FULL, NULL, "",
			       "no buffers are left for %s: remove a port, or restart with "
			       "more --spare-devices",
			       port->name);
	return check_reach(port) ?: create(true, port->node, &port->pool) ?: check_reach(port);
}
