/* SPDX-License-Identifier: BSD-3-Clause */
#include "sides.h"

#include <linux/if_ether.h>
#include <netinet/tcp.h>

#include "packet/bytes.h"
#include "packet/layers.h"
#include "packet/packet.h"
#include "traffic/random.h"

#define UNKNOWN SIDES

/* An entry is part of a hash, a bit that says that it is in use, and the side. */
static uint32_t
tag_of(uint64_t key)
{
	return (uint32_t)(key >> 32 | 2) & ~1U;
}

static unsigned int
way_of(const uint32_t *bucket, uint64_t key)
{
	unsigned int way = 0;

	while (way < SIDES_WAYS && (bucket[way] & ~1U) != tag_of(key))
		way++;
	return way;
}

static enum side
recall(const struct sides *sides, uint64_t key)
{
	const uint32_t *bucket = sides->entry[key % SIDES_BUCKETS];
	const unsigned int way = way_of(bucket, key);

	return way < SIDES_WAYS ? bucket[way] & 1 : UNKNOWN;
}

/* A bucket is in the order of use, so its last entry gives way. */
static void
remember(struct sides *sides, uint64_t key, enum side side)
{
	uint32_t *bucket = sides->entry[key % SIDES_BUCKETS];
	const unsigned int found = way_of(bucket, key);

	for (unsigned int way = found - (found == SIDES_WAYS); way > 0; way--)
		bucket[way] = bucket[way - 1];
	bucket[0] = tag_of(key) | side;
}

static uint64_t
hash(const uint8_t *bytes, size_t len)
{
	uint64_t words[2] = {0};

	memcpy(words, bytes, len);
	return random_mix(random_mix(len, words[0]), words[1]);
}

/* A frame whose ports tell nothing keeps to its sender's last side, or faces its receiver's. */
static enum side
by_hosts(const struct sides *sides, uint64_t source, uint64_t destination)
{
	const enum side own = recall(sides, source);

	return own != UNKNOWN ? own : recall(sides, destination) == CLIENT ? SERVER : CLIENT;
}

/* For the first frame that is seen of a conversation. */
static enum side
by_ports(const uint8_t *l4, bool is_tcp)
{
	const uint16_t from = vn_get16(l4), to = vn_get16(l4 + 2);

	if (is_tcp && (l4[VN_TCP_FLAGS_OFFSET] & TH_SYN))
		return l4[VN_TCP_FLAGS_OFFSET] & TH_ACK ? SERVER : CLIENT;
	/* In a UDP tunnel, each end sends from a port of its own to the same high one. */
	if (from == to || (!is_tcp && from >= IPPORT_RESERVED && to >= IPPORT_RESERVED))
		return UNKNOWN;
	return from < to ? SERVER : CLIENT;
}

static enum side
by_conversation(struct sides *sides, uint64_t source, uint64_t destination, const uint8_t *l4,
		bool is_tcp)
{
	const uint64_t from = random_mix(source, vn_get16(l4)),
		       to = random_mix(destination, vn_get16(l4 + 2));
	/* Both directions share an entry, which has the side of the end with the lower hash. */
	const uint64_t key = random_mix(from + to, is_tcp);
	const enum side known = recall(sides, key);
	enum side side = known == UNKNOWN ? by_ports(l4, is_tcp) : known ^ (from > to);

	if (side == UNKNOWN)
		side = by_hosts(sides, source, destination);
	remember(sides, key, side ^ (from > to));
	return side;
}

enum side
side_of(struct sides *sides, const uint8_t *frame, uint32_t len)
{
	struct vn_layers layers;
	const bool whole = vn_layers_find(&layers, frame, len);
	const uint8_t *l3 = frame + layers.l3;
	uint64_t source, destination;
	enum side side;

	if (whole && layers.type == ETH_P_IP) {
		source = hash(l3 + 12, 4);
		destination = hash(l3 + 16, 4);
	} else if (whole && layers.type == ETH_P_IPV6) {
		source = hash(l3 + 8, 16);
		destination = hash(l3 + 24, 16);
	} else if (whole && layers.type == ETH_P_ARP && layers.l3 + VN_ARP_LEN <= len) {
		source = hash(l3 + 14, 4);
		destination = hash(l3 + 24, 4);
	} else {
		source = hash(frame + ETH_ALEN, ETH_ALEN);
		destination = hash(frame, ETH_ALEN);
	}

	const bool is_tcp = layers.protocol == IPPROTO_TCP;

	if (whole && (is_tcp || layers.protocol == IPPROTO_UDP) && layers.fragment_offset == 0 &&
	    layers.l4 + (is_tcp ? VN_TCP_FLAGS_OFFSET + 1 : 4) <= len)
		side = by_conversation(sides, source, destination, frame + layers.l4, is_tcp);
	else
		side = by_hosts(sides, source, destination);
	remember(sides, source, side);
	return side;
}
