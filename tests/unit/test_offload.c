/* SPDX-License-Identifier: BSD-3-Clause */

/* Checksums and TSO through the driver. DPDK's own checksum code is the judge. */
#include <rte_ip.h>
#include <rte_tcp.h>
#include <rte_udp.h>

#include "ports.h"
#include "vecring/core/link.h"
#include "vecring/core/writer.h"

#define ALL_OFFLOADS (RTE_ETH_RX_OFFLOAD_CHECKSUM | RTE_ETH_RX_OFFLOAD_TCP_LRO)
#define FIRST_SEQUENCE 0xfffff000U /* so that it wraps */
#define ALL_FLAGS (RTE_TCP_CWR_FLAG | RTE_TCP_ACK_FLAG | RTE_TCP_PSH_FLAG | RTE_TCP_FIN_FLAG)

struct shape {
	bool ipv6, tcp;
	uint16_t l2_len, l3_len, l4_len;
	uint32_t payload;
	uint16_t segment_size; /* 0 for no TSO */
};

/* A frame at an offset that puts its IP header on a word. */
static alignas(4) uint8_t storage[2 + 70000];
static uint8_t *const flat = storage + 2;

static uint32_t
header_len(const struct shape *shape)
{
	return shape->l2_len + shape->l3_len + shape->l4_len;
}

static struct shape
random_shape(uint64_t *seed, bool tso)
{
	struct shape shape = {.ipv6 = random_below(seed, 2), .tcp = tso || random_below(seed, 2)};

	shape.l2_len = 14 + 4 * random_below(seed, 3);
	shape.l3_len = shape.ipv6 ? 40 : 20 + 4 * random_below(seed, 3);
	shape.l4_len = shape.tcp ? 20 + 4 * random_below(seed, 11) : 8;
	shape.payload = random_below(seed, tso ? 65536 - shape.l3_len - shape.l4_len : 1400);
	shape.segment_size = tso ? 100 + random_below(seed, 1300) : 0;
	return shape;
}

/* Into "flat", with rubbish in the checksums. */
static uint32_t
build(const struct shape *shape)
{
	const uint32_t len = header_len(shape) + shape->payload;
	uint8_t *ip = flat + shape->l2_len, *l4 = ip + shape->l3_len;
	rte_be16_t *type = (rte_be16_t *)ip - 1;

	for (uint32_t i = 0; i < len; i++)
		flat[i] = frame_byte(shape->payload, i);
	for (rte_be16_t *tag = (rte_be16_t *)(flat + 12); tag < type; tag += 2)
		*tag = RTE_BE16(RTE_ETHER_TYPE_VLAN);
	*type = rte_cpu_to_be_16(shape->ipv6 ? RTE_ETHER_TYPE_IPV6 : RTE_ETHER_TYPE_IPV4);
	ip[0] = shape->ipv6 ? 0x60 : 0x40 | shape->l3_len / 4;
	ip[shape->ipv6 ? 6 : 9] = shape->tcp ? IPPROTO_TCP : IPPROTO_UDP;
	if (shape->segment_size == 0)
		((rte_be16_t *)ip)[shape->ipv6 ? 2 : 1] =
			rte_cpu_to_be_16(len - shape->l2_len - (shape->ipv6 ? 40 : 0));
	if (!shape->ipv6)
		((struct rte_ipv4_hdr *)ip)->packet_id = RTE_BE16(0xfff0);
	if (shape->tcp) {
		struct rte_tcp_hdr *tcp = (struct rte_tcp_hdr *)l4;

		tcp->sent_seq = RTE_BE32(FIRST_SEQUENCE);
		tcp->data_off = shape->l4_len << 2;
		tcp->tcp_flags = ALL_FLAGS;
	}
	return len;
}

static struct rte_mbuf *
to_mbuf(const struct end *end, const struct shape *shape, uint32_t len, uint32_t piece)
{
	struct rte_mbuf *mbuf = frame_new(end, 0, len, piece);
	const uint8_t *from = flat;

	for (struct rte_mbuf *part = mbuf; part; from += part->data_len, part = part->next)
		memcpy(rte_pktmbuf_mtod(part, void *), from, part->data_len);
	mbuf->l2_len = shape->l2_len;
	mbuf->l3_len = shape->l3_len;
	mbuf->l4_len = shape->l4_len;
	mbuf->tso_segsz = shape->segment_size;
	mbuf->ol_flags =
		shape->ipv6 ? RTE_MBUF_F_TX_IPV6 : RTE_MBUF_F_TX_IPV4 | RTE_MBUF_F_TX_IP_CKSUM;
	mbuf->ol_flags |= shape->tcp ? RTE_MBUF_F_TX_TCP_CKSUM : RTE_MBUF_F_TX_UDP_CKSUM;
	mbuf->ol_flags |= shape->segment_size ? RTE_MBUF_F_TX_TCP_SEG : 0;
	return mbuf;
}

/* Check and free a frame whose payload should start at "offset". Returns the payload's length. */
static uint32_t
check(struct rte_mbuf *mbuf, const struct shape *shape, uint32_t offset)
{
	uint8_t *ip = flat + shape->l2_len, *l4 = ip + shape->l3_len;

	assert_non_null(mbuf);

	const uint32_t len = mbuf->pkt_len, payload = len - header_len(shape);

	memmove(flat, rte_pktmbuf_read(mbuf, 0, len, flat), len);
	/* Finish it as a NIC would, knowing only where the checksum lies. */
	if ((mbuf->ol_flags & RTE_MBUF_F_RX_L4_CKSUM_MASK) == RTE_MBUF_F_RX_L4_CKSUM_NONE) {
		assert_true(mbuf->l2_len == shape->l2_len && mbuf->l3_len == shape->l3_len &&
			    mbuf->l4_len == shape->l4_len);
		((uint16_t *)l4)[shape->tcp ? 8 : 3] = ~rte_raw_cksum(l4, flat + len - l4);
	}
	rte_pktmbuf_free(mbuf);

	assert_int_equal(rte_be_to_cpu_16(((rte_be16_t *)ip)[shape->ipv6 ? 2 : 1]),
			 len - shape->l2_len - (shape->ipv6 ? 40 : 0));
	if (shape->ipv6) {
		assert_int_equal(rte_ipv6_udptcp_cksum_verify((void *)ip, l4), 0);
	} else {
		assert_int_equal(rte_raw_cksum(ip, shape->l3_len), 0xffff);
		assert_int_equal(rte_ipv4_udptcp_cksum_verify((void *)ip, l4), 0);
	}
	for (uint32_t i = header_len(shape); i < len; i++)
		if (flat[i] != frame_byte(shape->payload, offset + i))
			fail_msg("the payload differs at %u", offset + i);
	return payload;
}

static void
check_segments(const struct end *end, const struct shape *shape)
{
	const struct rte_ipv4_hdr *ip = (void *)(flat + shape->l2_len);
	const struct rte_tcp_hdr *tcp = (void *)(flat + shape->l2_len + shape->l3_len);

	for (uint32_t index = 0, done = 0; index == 0 || done < shape->payload; index++) {
		uint32_t len = check(frame_receive(end, 0), shape, done);
		bool last = done + len == shape->payload;

		assert_true(last ? len <= shape->segment_size : len == shape->segment_size);
		assert_int_equal(rte_be_to_cpu_32(tcp->sent_seq), FIRST_SEQUENCE + done);
		assert_int_equal(tcp->tcp_flags,
				 RTE_TCP_ACK_FLAG | (index == 0 ? RTE_TCP_CWR_FLAG : 0) |
					 (last ? RTE_TCP_PSH_FLAG | RTE_TCP_FIN_FLAG : 0));
		if (!shape->ipv6)
			assert_int_equal(rte_be_to_cpu_16(ip->packet_id),
					 (0xfff0 + index) & 0xffff);
		done += len;
	}
}

static void
the_work_goes_to_whichever_peer_accepts_it(void **state)
{
	static const struct {
		uint64_t offloads;
		bool unfinished;
	} peers[] = {
		{0, false},
		{ALL_OFFLOADS, true},
		{RTE_ETH_RX_OFFLOAD_CHECKSUM, true},
		{ALL_OFFLOADS, false}, /* as OVS asks of a NIC */
	};
	struct end a = {.arguments = "store=stream"};
	uint64_t seed = 5;

	end_open(&a, true);
	for (size_t peer = 0; peer < LENGTH(peers); peer++) {
		const bool unfinished = peers[peer].unfinished;
		const bool whole = unfinished && peers[peer].offloads == ALL_OFFLOADS;
		struct end b = {.mtu = 1500,
				.conf.rxmode.offloads = peers[peer].offloads,
				.takes_unfinished = unfinished};

		end_open(&b, false);
		WAIT_FOR(end_is_up(&a) && end_is_up(&b));
		rte_eth_xstats_reset(a.id);
		for (int round = 0; round < 200; round++) {
			struct shape shape = random_shape(&seed, round % 4 == 0);
			uint32_t piece = round % 3 ? WHOLE : shape.segment_size ? 333 : 17;

			frame_send(&a, 0, to_mbuf(&a, &shape, build(&shape), piece));
			if (shape.segment_size && !whole) {
				check_segments(&b, &shape);
				continue;
			}

			struct rte_mbuf *mbuf = frame_receive(&b, 0);
			bool large = shape.segment_size && shape.payload > shape.segment_size;

			assert_non_null(mbuf);
			assert_int_equal(mbuf->ol_flags,
					 (unfinished ? RTE_MBUF_F_RX_L4_CKSUM_NONE : 0) |
						 (large ? RTE_MBUF_F_RX_LRO : 0));
			assert_true(!large || mbuf->tso_segsz == shape.segment_size);
			assert_int_equal(check(mbuf, &shape, 0), shape.payload);
		}
		assert_in_range(end_xstat(&a, "tx_offloaded_packets"), unfinished ? 150 : 0,
				unfinished ? 200 : 0);
		end_close(&b);
		WAIT_FOR(!end_is_up(&a));
	}
	end_close(&a);
}

static void
what_no_descriptor_can_say_is_finished_here(void **state)
{
	struct shape large = {false, true, 14, 20, 20, 65535 - 40, 1460};
	struct shape padded = {false, false, 14, 20, 8, 1, 0};
	struct end a = {0}, b = {.conf.rxmode.offloads = ALL_OFFLOADS, .takes_unfinished = true};
	struct rte_mbuf *mbuf, *shared;

	link_open(&a, &b);
	frame_send(&a, 0, to_mbuf(&a, &large, build(&large), WHOLE));
	check_segments(&b, &large);

	build(&padded);
	shared = to_mbuf(&a, &padded, 60, WHOLE);
	rte_mbuf_refcnt_update(shared, 1);
	frame_send(&a, 0, shared);
	assert_memory_equal(rte_pktmbuf_mtod(shared, void *), flat, 60);
	rte_pktmbuf_free(shared);
	mbuf = frame_receive(&b, 0);
	assert_true(mbuf->pkt_len == 60 && mbuf->ol_flags == 0);
	rte_pktmbuf_trim(mbuf, 17);
	check(mbuf, &padded, 0);
	link_close(&a, &b);
}

static void
segments_go_all_at_once_or_are_counted(void **state)
{
	struct shape fits = {true, true, 14, 40, 20, 40000, 1000}, never = fits;
	struct end a = {.arguments = "lines=1024"}, b = {0};
	struct rte_mbuf *mbuf;

	link_open(&a, &b);
	frame_send(&a, 0, to_mbuf(&a, &fits, build(&fits), WHOLE));
	mbuf = to_mbuf(&a, &fits, build(&fits), WHOLE);
	assert_int_equal(rte_eth_tx_burst(a.id, 0, &mbuf, 1), 0);
	check_segments(&b, &fits);
	frame_send(&a, 0, mbuf);
	check_segments(&b, &fits);

	never.segment_size = 1;
	frame_send(&a, 0, to_mbuf(&a, &never, build(&never), WHOLE));
	mbuf = to_mbuf(&a, &fits, build(&fits), WHOLE);
	mbuf->l3_len = 20;
	frame_send(&a, 0, mbuf);
	assert_int_equal(end_xstat(&a, "tx_oversize_drops"), 1);
	assert_int_equal(end_xstat(&a, "tx_malformed_drops"), 1);
	assert_int_equal(end_xstat(&a, "tx_good_packets"), 80);
	link_close(&a, &b);
}

static void
ignore_change(struct vecring_link_owner *owner, bool up)
{
}

static void
ignore_log(struct vecring_link_owner *owner, enum vecring_log_level level, const char *text)
{
}

/* The core alone writes whatever descriptor it is given. */
static void
a_lying_descriptor_never_reaches_the_application(void **state)
{
	struct end a = {
		.conf.rxmode.offloads = ALL_OFFLOADS, .takes_unfinished = true, .room = 256};
	struct vecring_config config;
	struct vecring_queue queue;
	struct vecring_link_owner owner = {.config = &config,
					   .tx_count = 1,
					   .tx = {&queue},
					   .changed = ignore_change,
					   .log = ignore_log};
	struct vecring_link *liar;
	struct vecring_error error;
	uint64_t seed = fuzz_seed(), rounds = 20000 * fuzz_scale(), delivered = 0;

	end_open(&a, true);
	vecring_config_parse(&config, "domain=unit,link=link", &error);
	vecring_queue_init(&queue, false);
	assert_int_equal(vecring_link_open(&liar, &owner, &error), 0);
	WAIT_FOR(queue.ring);

	for (uint64_t round = 0; round < rounds; round++) {
		struct shape shape = random_shape(&seed, false);
		struct vecring_desc desc = {build(&shape),
					    VECRING_DESC_CSUM | (round % 2 ? VECRING_DESC_TSO : 0),
					    shape.l2_len + shape.l3_len,
					    shape.tcp ? 16 : 6,
					    header_len(&shape),
					    500,
					    0,
					    0};
		struct vecring_writer writer;
		__m128i descs[VECRING_GROUP];
		struct rte_mbuf *mbuf;

		((uint8_t *)&desc)[2 + random_below(&seed, 14)] ^= 1 << random_below(&seed, 8);
		flat[random_below(&seed, 128)] = random_below(&seed, 256);
		if (round % 5 == 0)
			desc.len = 1 + random_below(&seed, desc.len);
		vecring_write_begin(&writer, queue.ring, descs, false);
		assert_true(vecring_write_fits(&writer, desc.len));
		vecring_copy_in(vecring_write_frame(&writer, desc), flat, desc.len, false);
		vecring_write_end(&writer);

		mbuf = frame_receive(&a, 0);
		if (mbuf && mbuf->ol_flags)
			assert_true(mbuf->l2_len >= 14 && mbuf->l3_len >= 20 && mbuf->l4_len >= 8 &&
				    (uint32_t)(mbuf->l2_len + mbuf->l3_len + mbuf->l4_len) <=
					    mbuf->pkt_len);
		if (mbuf && (mbuf->ol_flags & RTE_MBUF_F_RX_LRO))
			assert_true(mbuf->tso_segsz > 0 && mbuf->l4_len >= 20);
		delivered += mbuf != NULL;
		rte_pktmbuf_free(mbuf);
	}
	assert_in_range(delivered, rounds / 10, rounds * 9 / 10);
	assert_int_equal(delivered + end_xstat(&a, "rx_errors"), rounds);
	vecring_link_close(liar);
	end_close(&a);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_work_goes_to_whichever_peer_accepts_it),
		cmocka_unit_test(what_no_descriptor_can_say_is_finished_here),
		cmocka_unit_test(segments_go_all_at_once_or_are_counted),
		cmocka_unit_test(a_lying_descriptor_never_reaches_the_application),
	};

	return cmocka_run_group_tests(tests, ports_begin, ports_end);
}
