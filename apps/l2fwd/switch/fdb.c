/* SPDX-License-Identifier: BSD-3-Clause */
#include "fdb.h"

#include <assert.h>

#define REACH 4           /* buckets that an entry can be in */
#define MIN_BUCKETS 32768 /* so that every port's static entries fit */

static_assert(sizeof(struct fdb_bucket) == 64, "a bucket is a cache line");

/* A full table has 2 entries to a bucket, so about one in 300 is away from home. */
static uint32_t
home_buckets(uint32_t size)
{
	uint32_t count = MIN_BUCKETS;

	while (count < size / 2)
		count *= 2;
	return count;
}

size_t
fdb_memory(uint32_t size)
{
	return (home_buckets(size) + REACH - 1) * sizeof(struct fdb_bucket);
}

void
fdb_init(struct fdb *fdb, uint32_t size, void *memory, uint64_t secret)
{
	*fdb = (struct fdb){.index = {memory, secret | 1, home_buckets(size) - 1}, .size = size};
}

uint64_t
fdb_key(uint16_t vlan, const uint8_t mac[6])
{
	const uint8_t padded[8] = {mac[0], mac[1], mac[2], mac[3], mac[4], mac[5]};

	return fdb_vlan_bits(vlan) | fdb_mac_bits(padded);
}

void
fdb_mac(uint64_t key, uint8_t mac[6])
{
	const uint64_t word = key >> 4;

	memcpy(mac, &word, 6);
}

uint64_t
fdb_key_of(const struct fdb *fdb, struct fdb_slot slot)
{
	const uint32_t hash = fdb_hash(&fdb->index, slot.entry & ~FDB_PORT_BITS) >> 2;
	const uint32_t bucket = slot.bucket - fdb->index.buckets;
	/* The home is the one bucket within reach that ends as the hash does. */
	const uint32_t home = bucket - (bucket - hash) % REACH;

	return (slot.entry & ~FDB_PORT_BITS) | ((home ^ hash) << 2 & FDB_PORT_BITS);
}

static uint64_t
entry_of(uint64_t key, unsigned int port)
{
	return (key & ~FDB_PORT_BITS) | port;
}

static struct fdb_slot
slot_at(struct fdb_bucket *first, size_t index)
{
	struct fdb_bucket *bucket = first + index / FDB_WAYS;

	return (struct fdb_slot){bucket->entry[index % FDB_WAYS], bucket, index % FDB_WAYS};
}

static bool
replace(struct fdb_slot slot, uint64_t entry)
{
	return atomic_compare_exchange_strong(&slot.bucket->entry[slot.way], &slot.entry, entry);
}

struct fdb_slot
fdb_find(const struct fdb *fdb, uint64_t key)
{
	struct fdb_bucket *home = fdb_home(&fdb->index, key);
	struct fdb_slot slot = fdb_search(home, key);

	/* An unknown address would otherwise cost three more cache misses. */
	for (unsigned int i = 1; i < REACH && !slot.entry && home->overflowed; i++)
		slot = fdb_search(home + i, key);
	return slot;
}

/* Another entry with the same key, which two threads that add it at once can leave. */
static struct fdb_slot
find_twin(const struct fdb *fdb, uint64_t key, struct fdb_slot own)
{
	for (unsigned int i = 0; i < REACH * FDB_WAYS; i++) {
		const struct fdb_slot slot = slot_at(fdb_home(&fdb->index, key), i);

		if ((slot.entry ^ key) < FDB_PORTS &&
		    (slot.bucket != own.bucket || slot.way != own.way))
			return slot;
	}
	return (struct fdb_slot){0};
}

/* Its bucket is NULL if there is none. */
static struct fdb_slot
find_room(const struct fdb *fdb, uint64_t key)
{
	struct fdb_bucket *home = fdb_home(&fdb->index, key);

	for (unsigned int i = 0; i < REACH * FDB_WAYS; i++) {
		const struct fdb_slot slot = slot_at(home, i);

		if (slot.entry)
			continue;
		if (slot.bucket != home)
			home->overflowed = true;
		return slot;
	}
	return (struct fdb_slot){0};
}

static bool
reserve(_Atomic uint32_t *count, uint32_t limit)
{
	uint32_t seen = *count;

	while (seen < limit)
		if (atomic_compare_exchange_weak(count, &seen, seen + 1))
			return true;
	return false;
}

static bool
forget(struct fdb *fdb, struct fdb_slot slot)
{
	if (!replace(slot, 0))
		return false;
	fdb->learned_on[fdb_port(slot.entry)]--;
	fdb->learned--;
	return true;
}

static enum fdb_result
add(struct fdb *fdb, uint64_t key, unsigned int port)
{
	struct fdb_slot slot = find_room(fdb, key);

	if (!slot.bucket || !reserve(&fdb->learned, fdb->size)) {
		fdb->learned_on[port]--;
		return FDB_FULL;
	}
	/* The stamp goes first, or the entry could be taken for an old one. */
	fdb_refresh(slot, fdb->now);
	if (!replace(slot, entry_of(key, port))) {
		fdb->learned_on[port]--;
		fdb->learned--;
		return FDB_UNCHANGED;
	}
	/* If both twins give way, the next frame teaches it again. */
	slot.entry = entry_of(key, port);
	return find_twin(fdb, key, slot).entry && forget(fdb, slot) ? FDB_UNCHANGED : FDB_LEARNED;
}

enum fdb_result
fdb_learn(struct fdb *fdb, uint64_t key, struct fdb_slot found, unsigned int port,
	  uint32_t port_limit)
{
	if (found.entry == entry_of(key, port)) {
		fdb_refresh(found, fdb->now);
		return FDB_UNCHANGED;
	}
	/* The entry was read first. fdb_pin() marks a slot before it fills it. */
	atomic_thread_fence(memory_order_acquire);
	if (found.entry && fdb_is_static(found))
		return FDB_UNCHANGED;
	if (!found.entry && fdb->learned >= fdb->size)
		return FDB_FULL;
	if (!reserve(&fdb->learned_on[port], port_limit)) {
		/* Flooding reaches the host, and its old port no longer does. */
		if (found.entry)
			forget(fdb, found);
		return FDB_FULL;
	}
	if (!found.entry)
		return add(fdb, key, port);

	fdb_refresh(found, fdb->now);

	const bool moved = replace(found, entry_of(key, port));

	fdb->learned_on[moved ? fdb_port(found.entry) : port]--;
	return moved ? FDB_MOVED : FDB_UNCHANGED;
}

static bool
evict_one(struct fdb *fdb, uint64_t key)
{
	for (unsigned int i = 0; i < REACH * FDB_WAYS; i++) {
		const struct fdb_slot slot = slot_at(fdb_home(&fdb->index, key), i);

		if (!slot.entry || (!fdb_is_static(slot) && forget(fdb, slot)))
			return true;
	}
	return false;
}

bool
fdb_pin(struct fdb *fdb, uint64_t key, unsigned int port)
{
	struct fdb_slot slot, twin;

	for (;;) {
		slot = find_room(fdb, key);
		if (!slot.bucket && !evict_one(fdb, key))
			return false;
		if (!slot.bucket)
			continue;
		slot.bucket->pinned |= 1U << slot.way;
		if (replace(slot, entry_of(key, port)))
			break;
		slot.bucket->pinned &= ~(1U << slot.way);
	}
	slot.entry = entry_of(key, port);
	fdb_refresh(slot, fdb->now - FDB_MAX_AGE);
	while ((twin = find_twin(fdb, key, slot)).entry)
		fdb_remove(fdb, twin);
	return true;
}

bool
fdb_remove(struct fdb *fdb, struct fdb_slot slot)
{
	if (!fdb_is_static(slot))
		return forget(fdb, slot);
	slot.bucket->entry[slot.way] = 0;
	slot.bucket->pinned &= ~(1U << slot.way);
	return true;
}

struct fdb_slot
fdb_next(const struct fdb *fdb, size_t *cursor)
{
	const struct fdb_bucket *end = fdb->index.buckets + fdb->index.mask + REACH;
	unsigned int way = *cursor % FDB_WAYS;

	for (struct fdb_bucket *bucket = fdb->index.buckets + *cursor / FDB_WAYS; bucket < end;
	     bucket++, way = 0) {
		for (; way < FDB_WAYS; way++) {
			const uint64_t entry = bucket->entry[way];

			if (!entry)
				continue;
			*cursor = (bucket - fdb->index.buckets) * FDB_WAYS + way + 1;
			return (struct fdb_slot){entry, bucket, way};
		}
	}
	return (struct fdb_slot){0};
}

uint32_t
fdb_expire(struct fdb *fdb, uint16_t ticks)
{
	struct fdb_slot slot;
	uint32_t removed = 0;

	for (size_t cursor = 0; (slot = fdb_next(fdb, &cursor)).entry;) {
		const uint16_t age = fdb_age(fdb, slot);

		if (age > ticks && !fdb_is_static(slot))
			removed += forget(fdb, slot);
		else if (age > FDB_MAX_AGE)
			fdb_refresh(slot, fdb->now - FDB_MAX_AGE);
	}
	return removed;
}
