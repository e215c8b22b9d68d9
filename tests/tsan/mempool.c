/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Linked into the programs of the TSan build. DPDK's own pool driver is built without TSan, which
 * would then not see an mbuf pass from one thread to another.
 */
#include <rte_mbuf_pool_ops.h>
#include <rte_mempool.h>

static int
create(struct rte_mempool *pool)
{
	pool->pool_data = rte_ring_create(pool->name, pool->size, pool->socket_id, RING_F_EXACT_SZ);
	return pool->pool_data ? 0 : -ENOMEM;
}

static void
destroy(struct rte_mempool *pool)
{
	rte_ring_free(pool->pool_data);
}

static int
put(struct rte_mempool *pool, void *const *objects, unsigned int count)
{
	return rte_ring_enqueue_bulk(pool->pool_data, objects, count, NULL) ? 0 : -ENOBUFS;
}

static int
get(struct rte_mempool *pool, void **objects, unsigned int count)
{
	return rte_ring_dequeue_bulk(pool->pool_data, objects, count, NULL) ? 0 : -ENOBUFS;
}

static unsigned int
count_free(const struct rte_mempool *pool)
{
	return rte_ring_count(pool->pool_data);
}

static const struct rte_mempool_ops ops = {.name = "tsan",
					   .alloc = create,
					   .free = destroy,
					   .enqueue = put,
					   .dequeue = get,
					   .get_count = count_free};

RTE_MEMPOOL_REGISTER_OPS(ops)

const char *
rte_mbuf_best_mempool_ops(void)
{
	return ops.name;
}
