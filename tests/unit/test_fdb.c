/* SPDX-License-Identifier: BSD-3-Clause */
#include <pthread.h>

#include "fdb.h"
#include "unit.h"

#define HOSTS 3000

static struct fdb fdb;

static void
make_table(uint32_t size, uint64_t secret)
{
	free(fdb.index.buckets);
	fdb_init(&fdb, size, memset(aligned_alloc(64, fdb_memory(size)), 0, fdb_memory(size)),
		 secret);
}

static uint64_t
key_of(uint32_t host)
{
	return fdb_key(host % 2 * 4094, (const uint8_t[]){0xfe, 0, 0, host >> 16, host >> 8, host});
}

static enum fdb_result
learn(uint64_t key, unsigned int port, uint32_t limit)
{
	return fdb_learn(&fdb, key, fdb_find(&fdb, key), port, limit);
}

/* The counts match the entries, and each entry is the one that its key finds. */
static void
check_table(void)
{
	uint32_t on[FDB_PORTS] = {0}, total = 0;
	struct fdb_slot slot;

	for (size_t cursor = 0; (slot = fdb_next(&fdb, &cursor)).entry;) {
		const struct fdb_slot found = fdb_find(&fdb, fdb_key_of(&fdb, slot));

		assert_true(found.bucket == slot.bucket && found.way == slot.way);
		on[fdb_port(slot.entry)] += !fdb_is_static(slot);
		total += !fdb_is_static(slot);
	}
	assert_int_equal(total, fdb.learned);
	for (unsigned int port = 0; port < FDB_PORTS; port++)
		assert_int_equal(on[port], fdb.learned_on[port]);
}

static void
an_entry_holds_its_mac_vlan_and_port(void **state)
{
	const uint8_t mac[] = {0xfe, 0xff, 0xff, 0xff, 0xff, 0xff}, zeros[6] = {0};
	uint8_t back[6];

	make_table(10, 1);
	assert_int_equal(learn(fdb_key(4094, mac), 1023, 1), FDB_LEARNED);

	const struct fdb_slot slot = fdb_find(&fdb, fdb_key(4094, mac));
	const uint64_t entry = slot.entry;

	fdb_mac(fdb_key_of(&fdb, slot), back);
	assert_memory_equal(back, mac, sizeof(mac));
	assert_int_equal(fdb_vlan(entry), 4094);
	assert_int_equal(fdb_port(entry), 1023);
	assert_false(
		fdb_find(&fdb, fdb_key(4094, (const uint8_t *)"\xff\xff\xff\xff\xff\xff")).entry);
	assert_null(fdb_find(&fdb, fdb_key(0, zeros)).bucket);
}

/* An entry does not hold these bits. A full table moves many entries away from their homes. */
static void
addresses_that_differ_in_their_first_byte_stay_apart(void **state)
{
	const uint32_t size = 1 << 16;
	uint64_t seed = fuzz_seed();

	make_table(size, random_below(&seed, UINT32_MAX) * 0x9e3779b97f4a7c15ULL);
	for (unsigned int pass = 0; pass < 2; pass++) {
		for (uint32_t host = 0; host < 4 * size; host++) {
			const uint8_t mac[] = {host, 0, 0, 0, host >> 16, host >> 8};
			const uint64_t key = fdb_key(7, mac);
			const struct fdb_slot slot = fdb_find(&fdb, key);
			const bool stored = host % 4 == host / 256 % 2 * 2;

			assert_int_equal(slot.entry != 0, stored && pass == 1);
			if (slot.entry) {
				assert_int_equal(fdb_port(slot.entry), host / 4 % FDB_PORTS);
				assert_int_equal(fdb_key_of(&fdb, slot), key);
			} else if (stored) {
				assert_int_equal(learn(key, host / 4 % FDB_PORTS, size),
						 FDB_LEARNED);
			}
		}
	}
	check_table();
}

static void
a_table_takes_its_whole_size(void **state)
{
	uint64_t seed = fuzz_seed();
	const uint32_t size = 1 << 18;

	make_table(size, (uint64_t)random_below(&seed, UINT32_MAX) << 32 |
				 random_below(&seed, UINT32_MAX));
	for (uint32_t host = 0; host < size; host++)
		assert_int_equal(learn(key_of(host), host % FDB_PORTS, size), FDB_LEARNED);
	assert_int_equal(learn(key_of(size), 0, size), FDB_FULL);
	check_table();
}

static void
a_crowded_bucket_is_bounded_and_yields_to_a_static_entry(void **state)
{
	uint32_t host = 0;
	enum fdb_result result = FDB_LEARNED;

	make_table(100, 1);
	while (result == FDB_LEARNED)
		if (fdb_home(&fdb.index, key_of(++host)) == &fdb.index.buckets[fdb.index.mask])
			result = learn(key_of(host), 1, 100);
	assert_int_equal(fdb.learned, 24);
	assert_true(fdb_pin(&fdb, key_of(host), 2));
	assert_int_equal(learn(key_of(host), 1, 100), FDB_UNCHANGED);
	assert_int_equal(fdb_port(fdb_find(&fdb, key_of(host)).entry), 2);
	check_table();
}

static void
ages_do_not_wrap(void **state)
{
	make_table(10, 1);
	fdb.now = UINT16_MAX - 1;
	learn(key_of(1), 1, 10);
	fdb.now += 5;
	assert_int_equal(fdb_expire(&fdb, 5), 0);
	for (int sweep = 0; sweep < 100; sweep++) {
		fdb.now += 2000;
		assert_int_equal(fdb_expire(&fdb, UINT16_MAX), 0);
	}
	assert_int_equal(fdb_expire(&fdb, FDB_MAX_AGE - 1), 1);
}

static _Atomic bool enough;

static void *
teach(void *context)
{
	uint64_t *seed = context;

	while (!enough)
		learn(key_of(random_below(seed, HOSTS)), random_below(seed, 4), HOSTS / 5);
	return NULL;
}

static void
workers_race_with_each_other_and_the_control_thread(void **state)
{
	uint64_t seeds[] = {fuzz_seed(), fuzz_seed(), fuzz_seed() + 1};
	pthread_t threads[LENGTH(seeds)];

	make_table(HOSTS / 2, 12345);
	for (size_t i = 0; i < LENGTH(threads); i++)
		pthread_create(&threads[i], NULL, teach, &seeds[i]);
	for (uint32_t round = 0; round < 500; round++) {
		assert_true(fdb_pin(&fdb, key_of(round), 9));
		fdb.now++;
		fdb_expire(&fdb, 1);
		assert_true(fdb.learned <= HOSTS / 2);
	}
	enough = true;
	for (size_t i = 0; i < LENGTH(threads); i++)
		pthread_join(threads[i], NULL);
	for (uint32_t host = 0; host < 500; host++)
		assert_int_equal(fdb_port(fdb_find(&fdb, key_of(host)).entry), 9);
	check_table();
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_entry_holds_its_mac_vlan_and_port),
		cmocka_unit_test(addresses_that_differ_in_their_first_byte_stay_apart),
		cmocka_unit_test(a_table_takes_its_whole_size),
		cmocka_unit_test(a_crowded_bucket_is_bounded_and_yields_to_a_static_entry),
		cmocka_unit_test(ages_do_not_wrap),
		cmocka_unit_test(workers_race_with_each_other_and_the_control_thread),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
