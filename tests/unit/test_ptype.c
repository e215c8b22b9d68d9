/* SPDX-License-Identifier: BSD-3-Clause */

/* Packet types through the driver, against DPDK's own parser. */
#include <rte_net.h>

#include "ports.h"

#define LAYERS (RTE_PTYPE_L2_MASK | RTE_PTYPE_L3_MASK | RTE_PTYPE_L4_MASK)
#define MAX_BURST 37
#define HEADERS 100

#define PICK(seed, choices) (choices)[random_below(seed, LENGTH(choices))]

static void
put16(uint8_t *at, uint16_t value)
{
	at[0] = value >> 8;
	at[1] = value;
}

/* Mostly well formed, so that each kind is common, with one bit in a few of them flipped. */
static void
random_headers(uint64_t *seed, uint8_t frame[HEADERS])
{
	static const uint16_t tags[] = {RTE_ETHER_TYPE_VLAN, RTE_ETHER_TYPE_VLAN,
					RTE_ETHER_TYPE_QINQ};
	static const uint16_t types[] = {RTE_ETHER_TYPE_IPV4, RTE_ETHER_TYPE_IPV4,
					 RTE_ETHER_TYPE_IPV6, RTE_ETHER_TYPE_ARP};
	static const uint8_t protocols[] = {IPPROTO_TCP,      IPPROTO_UDP,    IPPROTO_TCP,
					    IPPROTO_UDP,      IPPROTO_SCTP,   IPPROTO_ICMP,
					    IPPROTO_FRAGMENT, IPPROTO_HOPOPTS};
	static const uint16_t fragments[] = {0, 0, 0x4000, 0x4000, 0x2000, 0x0001, 0x1000};
	const uint16_t type = PICK(seed, types);
	uint8_t *ip = frame + RTE_ETHER_HDR_LEN;

	for (size_t i = 0; i < HEADERS; i++)
		frame[i] = random_below(seed, 256);
	for (uint32_t count = random_below(seed, 5) / 2; count > 0; count--, ip += RTE_VLAN_HLEN)
		put16(ip - 2, PICK(seed, tags));
	put16(ip - 2, type);
	if (type == RTE_ETHER_TYPE_IPV6) {
		ip[0] = 0x60;
		ip[6] = PICK(seed, protocols);
	} else {
		ip[0] = random_below(seed, 8) ? 0x45 : 0x46;
		put16(ip + 6, PICK(seed, fragments));
		ip[9] = PICK(seed, protocols);
	}
	if (random_below(seed, 4) == 0)
		frame[12 + random_below(seed, 16)] ^= 1 << random_below(seed, 8);
}

/* In one burst, and half the time all short, since four such frames take a path of their own. */
static void
send_random(const struct end *end, uint64_t *seed, uint8_t frames[][HEADERS], uint16_t count)
{
	const uint32_t longest = random_below(seed, 2) ? 64 : HEADERS;
	const uint32_t shortest = random_below(seed, 2) ? 52 : RTE_ETHER_HDR_LEN;
	struct rte_mbuf *mbufs[MAX_BURST];

	for (uint16_t i = 0; i < count; i++) {
		mbufs[i] = frame_new(end, 0, shortest + random_below(seed, longest - shortest + 1),
				     WHOLE);
		random_headers(seed, frames[i]);
		memcpy(rte_pktmbuf_mtod(mbufs[i], void *), frames[i], HEADERS);
	}
	assert_int_equal(rte_eth_tx_burst(end->id, 0, mbufs, count), count);
}

static bool
is_listed(const struct end *end, uint32_t type)
{
	uint32_t listed[32];
	int count = rte_eth_dev_get_supported_ptypes(end->id, LAYERS, listed, LENGTH(listed));

	while (count-- > 0)
		if (listed[count] == type)
			return true;
	return false;
}

static void
types_are_those_of_dpdks_parser(void **state)
{
	static const uint32_t layers[] = {RTE_PTYPE_L2_MASK, RTE_PTYPE_L3_MASK, RTE_PTYPE_L4_MASK};
	/* The second receives into chains, whose first mbuf may end within the headers. */
	struct end receivers[] = {{0}, {.room = 64, .arguments = "isa=sse"}};
	uint64_t seed = fuzz_seed(), tcp = 0, fragments = 0;

	for (struct end *b = receivers; b < receivers + LENGTH(receivers); b++) {
		struct end a = {0};

		link_open(&a, b);
		for (uint64_t round = 0; round < 3000 * fuzz_scale(); round++) {
			const uint16_t count = 1 + random_below(&seed, MAX_BURST);
			struct rte_mbuf *mbufs[MAX_BURST];
			uint8_t frames[MAX_BURST][HEADERS];

			send_random(&a, &seed, frames, count);
			assert_int_equal(burst_receive(b, 0, mbufs, count), count);
			for (uint16_t i = 0; i < count; i++) {
				const uint32_t type = mbufs[i]->packet_type;

				assert_memory_equal(rte_pktmbuf_mtod(mbufs[i], void *), frames[i],
						    mbufs[i]->data_len);
				assert_int_equal(type, rte_net_get_ptype(mbufs[i], NULL, LAYERS));
				for (size_t j = 0; j < LENGTH(layers); j++)
					assert_true(!(type & layers[j]) ||
						    is_listed(b, type & layers[j]));
				tcp += (type & RTE_PTYPE_L4_MASK) == RTE_PTYPE_L4_TCP;
				fragments += (type & RTE_PTYPE_L4_MASK) == RTE_PTYPE_L4_FRAG;
			}
			rte_pktmbuf_free_bulk(mbufs, count);
		}
		link_close(&a, b);
	}
	assert_true(tcp > 1000 && fragments > 1000);
}

static uint32_t
type_of_next(const struct end *from, const struct end *to)
{
	struct rte_mbuf *mbuf;
	uint32_t type;

	frame_send(from, 0, frame_new(from, 0, 60, WHOLE));
	mbuf = frame_receive(to, 0);
	assert_non_null(mbuf);
	type = mbuf->packet_type;
	rte_pktmbuf_free(mbuf);
	return type;
}

static void
they_can_be_turned_off_and_on(void **state)
{
	struct end a = {0}, b = {0};

	link_open(&a, &b);
	assert_int_equal(type_of_next(&a, &b), RTE_PTYPE_L2_ETHER);
	assert_int_equal(rte_eth_dev_set_ptypes(b.id, RTE_PTYPE_UNKNOWN, NULL, 0), 0);
	assert_int_equal(type_of_next(&a, &b), RTE_PTYPE_UNKNOWN);
	assert_int_equal(rte_eth_dev_set_ptypes(b.id, RTE_PTYPE_L3_MASK, NULL, 0), 0);
	assert_int_equal(type_of_next(&a, &b), RTE_PTYPE_L2_ETHER);
	link_close(&a, &b);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(types_are_those_of_dpdks_parser),
		cmocka_unit_test(they_can_be_turned_off_and_on),
	};

	return cmocka_run_group_tests(tests, ports_begin, ports_end);
}
