/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Usage: table-load EAL-OPTIONS -- tx|rx FRAME_SIZE TABLE_KIB
 *
 * Sends or receives on port 0, and for each frame follows a few links in a table, as a flow or
 * route look-up would. The telemetry command /bench/cycles has the time spent in the driver.
 */
#include <rte_cycles.h>
#include <rte_ethdev.h>
#include <rte_malloc.h>
#include <rte_random.h>

#include "app/telemetry_compat.h"

#define BURST 32
#define LOOKUPS 8

struct entry {
	struct entry *next;
} __rte_cache_aligned;

static volatile uint64_t cycles, frames;

static int
report(const char *command __rte_unused, const char *parameter __rte_unused,
       struct rte_tel_data *dict)
{
	rte_tel_data_start_dict(dict);
	rte_tel_data_add_dict_uint(dict, "cycles", cycles);
	return rte_tel_data_add_dict_uint(dict, "frames", frames);
}

/* One cycle through all entries in random order, which no prefetcher can follow. */
static struct entry *
make_table(size_t count)
{
	struct entry *table = rte_calloc("table", count, sizeof(*table), 0);

	if (!table)
		rte_exit(1, "no memory for the table\n");
	for (size_t i = 0; i < count; i++) {
		size_t other = i ? rte_rand_max(i) : 0;

		table[i].next = table[other].next;
		table[other].next = &table[i];
	}
	return table;
}

static struct rte_mempool *
start_port(void)
{
	struct rte_mempool *pool = rte_pktmbuf_pool_create(
		"pool", 2047, 256, 0, RTE_MBUF_DEFAULT_BUF_SIZE, SOCKET_ID_ANY);
	const struct rte_eth_conf conf = {0};

	if (!pool || rte_eth_dev_configure(0, 1, 1, &conf) < 0 ||
	    rte_eth_rx_queue_setup(0, 0, 0, SOCKET_ID_ANY, NULL, pool) < 0 ||
	    rte_eth_tx_queue_setup(0, 0, 0, SOCKET_ID_ANY, NULL) < 0 || rte_eth_dev_start(0) < 0)
		rte_exit(1, "cannot start port 0\n");
	return pool;
}

static uint16_t
move_burst(struct rte_mempool *pool, bool sends, uint16_t size)
{
	struct rte_mbuf *mbufs[BURST];
	uint64_t start;
	uint16_t count;

	if (sends && rte_pktmbuf_alloc_bulk(pool, mbufs, BURST) < 0)
		return 0;
	for (int i = 0; sends && i < BURST; i++)
		mbufs[i]->pkt_len = mbufs[i]->data_len = size;

	start = rte_rdtsc();
	count = sends ? rte_eth_tx_burst(0, 0, mbufs, BURST) : rte_eth_rx_burst(0, 0, mbufs, BURST);
	if (count > 0) {
		cycles += rte_rdtsc() - start;
		frames += count;
	}
	if (sends)
		rte_pktmbuf_free_bulk(mbufs + count, BURST - count);
	else
		rte_pktmbuf_free_bulk(mbufs, count);
	return count;
}

int
main(int argc, char **argv)
{
	int used = rte_eal_init(argc, argv);

	if (used < 0 || argc - used != 4)
		rte_exit(2, "usage: table-load EAL-OPTIONS -- tx|rx FRAME_SIZE TABLE_KIB\n");

	const bool sends = strcmp(argv[used + 1], "tx") == 0;
	const uint16_t size = strtoul(argv[used + 2], NULL, 10);
	const size_t entries = strtoul(argv[used + 3], NULL, 10) * 1024 / sizeof(struct entry);
	const volatile struct entry *entry = entries ? make_table(entries) : NULL;
	struct rte_mempool *pool = start_port();

	rte_telemetry_register_cmd("/bench/cycles", report, "Cycles and frames in the driver.");
	for (;;)
		for (int left = move_burst(pool, sends, size) * LOOKUPS; entry && left > 0; left--)
			entry = entry->next;
}
