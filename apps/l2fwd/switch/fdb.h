/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The forwarding table: which port has each MAC of each VLAN.
 *
 * An entry is one word, so any worker can add, move or read one with a single atomic instruction,
 * and a look-up touches one cache line. rte_hash is too slow here, and its writers take a lock;
 * bench/programs/fdb_lookup.c compares the two.
 *
 *          63       52 51                       5  4   3  0
 *   key    | VLAN + 1 | MAC, less its group bit | group | 0 |
 *
 * A word has no room for all of that and a port. So an entry has its port in place of the key's
 * low 10 bits, and those choose its bucket instead: the home of a key is the hash of its high bits,
 * with its low ones mixed in above the hash's last two. An entry whose home is full goes in one of
 * the next three buckets. Keys that differ only in their low bits have homes at least four apart,
 * so neither can be taken for the other. No group address is stored, so those match nothing.
 */
#ifndef L2FWD_FDB_H
#define L2FWD_FDB_H

#include <nmmintrin.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define FDB_PORTS 1024
#define FDB_PORT_BITS ((uint64_t)FDB_PORTS - 1)
#define FDB_GROUP_BIT (1ULL << 4)
#define FDB_WAYS 6
#define FDB_TICK_MS 500
#define FDB_MAX_AGE                                                                                \
	60000 /* in ticks; an older entry stays at this, so that its stamp never wraps */

struct fdb_bucket {
	alignas(64) _Atomic uint64_t entry[FDB_WAYS];
	_Atomic uint16_t seen[FDB_WAYS]; /* the tick of the last frame from it */
	_Atomic uint8_t pinned;          /* a bit for each static entry */
	_Atomic bool overflowed;         /* it has been the home of an entry that is elsewhere */
};

struct fdb_index {
	struct fdb_bucket *buckets;
	uint64_t secret; /* so that nobody can choose MACs that share a bucket */
	uint32_t mask;
};

struct fdb {
	struct fdb_index index;
	uint32_t size;
	_Atomic uint16_t now;

	/* Static entries are not counted. */
	alignas(64) _Atomic uint32_t learned, learned_on[FDB_PORTS];
};

/* An entry as it was when found, or 0. */
struct fdb_slot {
	uint64_t entry;
	struct fdb_bucket *bucket;
	unsigned int way;
};

static inline uint64_t
fdb_vlan_bits(uint16_t vlan)
{
	return (vlan + 1ULL) << 52;
}

/* Reads 8 bytes. */
static inline uint64_t
fdb_mac_bits(const uint8_t *mac)
{
	uint64_t word;

	memcpy(&word, mac, sizeof(word));
	return word << 16 >> 12;
}

static inline unsigned int
fdb_port(uint64_t entry)
{
	return entry & FDB_PORT_BITS;
}

static inline uint16_t
fdb_vlan(uint64_t entry)
{
	return (entry >> 52) - 1;
}

uint64_t fdb_key(uint16_t vlan, const uint8_t mac[6]);
void fdb_mac(uint64_t key, uint8_t mac[6]);

/* The key of an entry that has been found. */
uint64_t fdb_key_of(const struct fdb *fdb, struct fdb_slot slot);

/* Four times the number of its home, before the mask. A key's four lowest bits are zeros. */
static inline uint64_t
fdb_hash(const struct fdb_index *index, uint64_t key)
{
	return _mm_crc32_u64(0, (key & ~FDB_PORT_BITS) * index->secret) ^ key;
}

static inline struct fdb_bucket *
fdb_home(const struct fdb_index *index, uint64_t key)
{
	const size_t quarters = fdb_hash(index, key) & (uint64_t)index->mask << 2;

	return (void *)((char *)index->buckets + quarters * (sizeof(struct fdb_bucket) / 4));
}

/* In this bucket alone, which is within reach of the key's home. */
static inline struct fdb_slot
fdb_search(struct fdb_bucket *bucket, uint64_t key)
{
#pragma GCC unroll 6
	for (unsigned int way = 0; way < FDB_WAYS; way++) {
		const uint64_t entry =
			atomic_load_explicit(&bucket->entry[way], memory_order_relaxed);

		if (__builtin_expect((entry ^ key) >= FDB_PORTS, 0))
			continue;
		/* Every key has VLAN bits. Knowing that saves each caller a test. */
		if (entry == 0)
			__builtin_unreachable();
		return (struct fdb_slot){entry, bucket, way};
	}
	return (struct fdb_slot){0};
}

/* Writes seldom, so that workers can share the line. */
static inline void
fdb_refresh(struct fdb_slot slot, uint16_t now)
{
	_Atomic uint16_t *seen = &slot.bucket->seen[slot.way];

	if (__builtin_expect(atomic_load_explicit(seen, memory_order_relaxed) != now, 0))
		atomic_store_explicit(seen, now, memory_order_relaxed);
}

static inline uint16_t
fdb_age(const struct fdb *fdb, struct fdb_slot slot)
{
	const uint16_t seen = slot.bucket->seen[slot.way];

	return fdb->now - seen;
}

static inline bool
fdb_is_static(struct fdb_slot slot)
{
	return slot.bucket->pinned >> slot.way & 1;
}

/* A table for "size" learned entries needs this many zeroed bytes, aligned to 64. */
size_t fdb_memory(uint32_t size);
void fdb_init(struct fdb *fdb, uint32_t size, void *memory, uint64_t secret);

/* For any thread. */
struct fdb_slot fdb_find(const struct fdb *fdb, uint64_t key);

enum fdb_result {
	FDB_UNCHANGED, /* it is there already, or static, or another worker got in first */
	FDB_LEARNED,
	FDB_MOVED,
	FDB_FULL, /* the table or the port is at its limit; any old entry is gone */
};

/* A frame from "key" has come in on "port". "found" is what fdb_find() gave. */
enum fdb_result fdb_learn(struct fdb *fdb, uint64_t key, struct fdb_slot found, unsigned int port,
			  uint32_t port_limit);

/* The rest are for one thread at a time, beside any number of workers. */

/* Add a static entry in place of any learned one. Each worker must have ended a burst since the
 * last removal. */
bool fdb_pin(struct fdb *fdb, uint64_t key, unsigned int port);

/* Returns false if it has changed since it was found. */
bool fdb_remove(struct fdb *fdb, struct fdb_slot slot);

/* The first entry at or after "*cursor", which starts at 0. */
struct fdb_slot fdb_next(const struct fdb *fdb, size_t *cursor);

/* Remove the learned entries that are older than "ticks", and return how many. */
uint32_t fdb_expire(struct fdb *fdb, uint16_t ticks);

#endif
