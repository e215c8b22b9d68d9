/* SPDX-License-Identifier: BSD-3-Clause */

/* fdb-lookup EAL...: nanoseconds to look a MAC up, in the switch's table and in rte_hash. */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include <rte_eal.h>
#include <rte_hash.h>
#include <rte_hash_crc.h>
#include <rte_malloc.h>
#include <rte_prefetch.h>
#include <rte_random.h>

#include "fdb.h"

#define TABLE_SIZE (1 << 18)
#define BURST RTE_HASH_LOOKUP_BULK_MAX /* both addresses of 32 frames */
#define KEYS (1 << 17)
#define ROUNDS 200

static uint64_t keys[KEYS];

static unsigned int
ask_fdb(const void *table, const uint64_t *burst)
{
	const struct fdb *fdb = table;
	struct fdb_bucket *homes[BURST];
	unsigned int sum = 0;

	for (unsigned int i = 0; i < BURST; i++)
		rte_prefetch0(homes[i] = fdb_home(&fdb->index, burst[i]));
	for (unsigned int i = 0; i < BURST; i++)
		sum += fdb_port(fdb_search(homes[i], burst[i]).entry
					?: fdb_find(fdb, burst[i]).entry);
	return sum;
}

static unsigned int
ask_hash(const void *table, const uint64_t *burst)
{
	const void *pointers[BURST];
	unsigned int sum = 0;
	void *ports[BURST];
	uint64_t hits;

	for (unsigned int i = 0; i < BURST; i++)
		pointers[i] = &burst[i];
	rte_hash_lookup_bulk_data(table, pointers, BURST, &hits, ports);
	for (unsigned int i = 0; i < BURST; i++)
		sum += hits >> i & 1 ? (uintptr_t)ports[i] : 0;
	return sum;
}

static double
time_once(unsigned int (*ask)(const void *table, const uint64_t *burst), const void *table)
{
	struct timespec start, end;
	unsigned int sum = 0;

	clock_gettime(CLOCK_MONOTONIC, &start);
	for (unsigned int i = 0; i < KEYS; i += BURST)
		sum += ask(table, keys + i);
	clock_gettime(CLOCK_MONOTONIC, &end);
	if (sum != KEYS)
		errx(1, "a look-up was wrong");
	return ((double)(end.tv_sec - start.tv_sec) * 1e9 + (double)(end.tv_nsec - start.tv_nsec)) /
	       KEYS;
}

static uint64_t
key_of(uint32_t host)
{
	return fdb_key(1, (const uint8_t[]){2, 0, 0, host >> 16, host >> 8, host});
}

static void
compare(uint32_t hosts)
{
	/* The cheapest kind that readers can share with a writer. */
	const struct rte_hash_parameters parameters = {
		.name = "macs",
		.entries = TABLE_SIZE,
		.key_len = sizeof(uint64_t),
		.hash_func = rte_hash_crc,
		.extra_flag = RTE_HASH_EXTRA_FLAGS_RW_CONCURRENCY_LF};
	struct rte_hash *hash = rte_hash_create(&parameters);
	void *memory = rte_zmalloc(NULL, fdb_memory(TABLE_SIZE), RTE_CACHE_LINE_SIZE);
	double ours = 0, theirs = 0;
	struct fdb fdb;

	if (!hash || !memory)
		errx(1, "out of memory");
	fdb_init(&fdb, TABLE_SIZE, memory, rte_rand());
	for (uint32_t host = 0; host < hosts; host++) {
		fdb_learn(&fdb, key_of(host), (struct fdb_slot){0}, 1, hosts);
		rte_hash_add_key_data(hash, &(uint64_t){key_of(host)}, (void *)1);
	}
	for (unsigned int i = 0; i < KEYS; i++)
		keys[i] = key_of(rte_rand_max(hosts));
	for (unsigned int round = 0; round < ROUNDS; round++) {
		ours += time_once(ask_fdb, &fdb) / ROUNDS;
		theirs += time_once(ask_hash, hash) / ROUNDS;
	}
	printf("%u %.2f %.2f\n", hosts, ours, theirs);
	rte_hash_free(hash);
	rte_free(memory);
}

int
main(int argc, char **argv)
{
	if (rte_eal_init(argc, argv) < 0)
		return 1;
	compare(1024);
	compare(100000);
	return rte_eal_cleanup() < 0;
}
