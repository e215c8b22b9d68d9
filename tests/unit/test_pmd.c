/* SPDX-License-Identifier: BSD-3-Clause */

/* The driver's data path. */
#include "ports.h"
#include "vecring/core/isa.h"

static uint32_t
mixed_len(uint32_t number)
{
	static const uint32_t edges[] = {14, 60, 64, 65, 1514, 2047, 2048, 2049, 9000, 65535};
	uint64_t seed = number * 0x9e3779b97f4a7c15ULL;

	if (number / 19 % 2)
		return 14 + random_below(&seed, 51);
	return number % 3 ? 14 + random_below(&seed, 1501)
			  : edges[random_below(&seed, LENGTH(edges))];
}

static void
exchange(const struct end *from, const struct end *to, uint16_t tx_burst, uint16_t rx_burst)
{
	const uint32_t total = 1100;
	struct rte_mbuf *out[512], *in[512];
	uint32_t built = 0, received = 0;
	uint16_t waiting = 0;

	while (received < total) {
		for (; waiting < tx_burst && built < total; built++)
			out[waiting++] = frame_new(from, built, mixed_len(built),
						   built % 11 == 0 ? 777 : WHOLE);

		uint16_t sent = rte_eth_tx_burst(from->id, 0, out, waiting);
		uint16_t count = burst_receive(to, 0, in, rx_burst);

		waiting -= sent;
		memmove(out, out + sent, waiting * sizeof(void *));
		assert_true(sent + count > 0);
		for (uint16_t i = 0; i < count; i++, received++) {
			assert_int_equal(in[i]->port, to->id);
			frame_check_and_free(in[i], received, mixed_len(received));
		}
	}
}

static void
every_copy_routine_carries_every_shape(void **state)
{
	static const uint16_t bursts[] = {1, 33, 256, 512};

	for (enum vecring_isa isa = VECRING_ISA_SSE; isa < VECRING_ISA_COUNT; isa++) {
		char stream[64], cached[64];
		struct end a = {.arguments = stream}, b = {.arguments = cached, .room = 1000};

		if (!vecring_isa_supported(isa)) {
			print_message("skipped: this CPU has no %s\n", vecring_isa_names[isa]);
			continue;
		}
		snprintf(stream, sizeof(stream), "isa=%s,store=stream,lines=2048",
			 vecring_isa_names[isa]);
		snprintf(cached, sizeof(cached), "isa=%s,store=cached,lines=4096",
			 vecring_isa_names[isa]);
		link_open(&a, &b);
		for (size_t i = 0; i < LENGTH(bursts); i++) {
			exchange(&a, &b, bursts[i], bursts[(i + 1) % LENGTH(bursts)]);
			exchange(&b, &a, bursts[i], bursts[i]);
		}
		assert_int_equal(end_xstat(&a, "tx_streamed_packets"), 4400);
		assert_int_equal(end_xstat(&b, "tx_streamed_packets"), 0);
		link_close(&a, &b);
	}
}

static void
unequal_queue_counts_keep_order_and_count_rightly(void **state)
{
	struct end a = {.rx_queues = 3, .tx_queues = 5}, b = {.rx_queues = 2, .tx_queues = 1};
	struct rte_eth_stats stats;

	link_open(&a, &b);
	/* The length tells which ring a frame took. */
	for (uint32_t number = 0; number < 10; number++)
		for (uint16_t ring = 0; ring < 5; ring++)
			frame_send(&a, ring, frame_new(&a, number, 100 + ring, WHOLE));
	assert_int_equal(rte_eth_rx_queue_count(b.id, 0), 30);
	for (uint32_t number = 0; number < 10; number++)
		for (uint16_t ring = 0; ring < 5; ring++)
			frame_check_and_free(frame_receive(&b, ring % 2), number, 100 + ring);
	frame_send(&b, 0, frame_new(&b, 1, 60, WHOLE));
	assert_null(frame_receive(&a, 2));
	frame_check_and_free(frame_receive(&a, 0), 1, 60);

	rte_eth_stats_get(b.id, &stats);
	assert_int_equal(stats.ipackets, 50);
	assert_int_equal(stats.ibytes, 5100);
	assert_int_equal(end_xstat(&b, "rx_q1_packets"), 20);
	assert_int_equal(end_xstat(&a, "tx_q4_bytes"), 1040);
	rte_eth_stats_reset(a.id);
	frame_send(&a, 4, frame_new(&a, 0, 60, WHOLE));
	rte_eth_stats_get(a.id, &stats);
	assert_int_equal(stats.opackets, 1);
	assert_int_equal(end_xstat(&a, "tx_q4_bytes"), 60);
	assert_int_equal(stats.ipackets, 0);
	link_close(&a, &b);
}

static void
an_empty_pool_delays_frames_and_loses_none(void **state)
{
	struct end a = {0}, b = {.mbufs = 6};
	struct rte_mbuf *hoard[6], *in[32];

	link_open(&a, &b);
	for (uint32_t number = 0; number < 20; number++)
		frame_send(&a, 0, frame_new(&a, number, number % 2 ? 60 : 9000, WHOLE));
	assert_int_equal(rte_pktmbuf_alloc_bulk(b.pool, hoard, 6), 0);
	assert_null(frame_receive(&b, 0));
	rte_pktmbuf_free_bulk(hoard, 3);
	assert_int_equal(rte_eth_rx_burst(b.id, 0, in, 32), 0);
	assert_true(end_xstat(&b, "rx_mbuf_allocation_errors") >= 2);
	rte_pktmbuf_free_bulk(hoard + 3, 3);

	for (uint32_t number = 0; number < 20;) {
		uint16_t count = rte_eth_rx_burst(b.id, 0, in, 32);

		assert_true(count > 0);
		for (uint16_t i = 0; i < count; i++, number++)
			frame_check_and_free(in[i], number, number % 2 ? 60 : 9000);
	}
	link_close(&a, &b);
}

static void
shared_and_foreign_mbufs_are_freed_rightly(void **state)
{
	struct end a = {0}, b = {0};
	struct rte_mbuf *out[8];

	link_open(&a, &b);
	for (uint32_t i = 0; i < 8; i++)
		out[i] = frame_new(i == 6 ? &b : &a, i, 60, WHOLE);

	struct rte_mbuf *shared = out[1], *cloned = out[3];

	rte_mbuf_refcnt_update(shared, 1);
	out[3] = rte_pktmbuf_clone(cloned, a.pool);
	assert_int_equal(rte_eth_tx_burst(a.id, 0, out, 8), 8);
	assert_int_equal(rte_mempool_in_use_count(a.pool), 2);
	frame_check_and_free(shared, 1, 60);
	frame_check_and_free(cloned, 3, 60);
	for (uint32_t i = 0; i < 8; i++)
		frame_check_and_free(frame_receive(&b, 0), i, 60);
	link_close(&a, &b);
}

static void
each_drop_has_its_counter(void **state)
{
	struct end a = {.arguments = "lines=64"}, b = {.mtu = 1500, .no_chains = true};
	struct rte_mbuf *inconsistent, *in[8];

	link_open(&a, &b);
	inconsistent = frame_new(&a, 0, 200, 100);
	inconsistent->pkt_len = 150;
	frame_send(&a, 0, inconsistent);
	frame_send(&a, 0, frame_new(&a, 0, 0, WHOLE));
	frame_send(&a, 0, frame_new(&a, 0, 63 * 64 + 1, WHOLE));
	frame_send(&a, 0, frame_new(&a, 0, 13, WHOLE));
	frame_send(&a, 0, frame_new(&a, 0, 1523, WHOLE));
	frame_send(&a, 0, frame_new(&a, 7, 1522, WHOLE));
	assert_int_equal(rte_eth_rx_burst(b.id, 0, in, 8), 1);
	frame_check_and_free(in[0], 7, 1522);

	/* A larger MTU takes effect at once, as far as one mbuf reaches. */
	assert_int_equal(rte_eth_dev_set_mtu(b.id, 9000), 0);
	frame_send(&a, 0, frame_new(&a, 8, 2048, WHOLE));
	frame_check_and_free(frame_receive(&b, 0), 8, 2048);
	frame_send(&a, 0, frame_new(&a, 9, 2049, WHOLE));
	assert_null(frame_receive(&b, 0));

	assert_int_equal(end_xstat(&a, "tx_malformed_drops"), 2);
	assert_int_equal(end_xstat(&a, "tx_oversize_drops"), 1);
	assert_int_equal(end_xstat(&a, "tx_good_packets"), 5);
	assert_int_equal(end_xstat(&b, "rx_malformed_drops"), 1);
	assert_int_equal(end_xstat(&b, "rx_oversize_drops"), 2);
	link_close(&a, &b);
}

static bool
passes(const struct end *from, const struct end *to, const struct rte_ether_addr *destination)
{
	struct rte_mbuf *mbuf = frame_new(from, 0, 60, WHOLE);

	memcpy(rte_pktmbuf_mtod(mbuf, void *), destination, sizeof(*destination));
	frame_send(from, 0, mbuf);
	mbuf = frame_receive(to, 0);
	rte_pktmbuf_free(mbuf);
	return mbuf != NULL;
}

static void
addresses_are_filtered_unless_promiscuous(void **state)
{
	struct rte_ether_addr own = {{2, 0, 0, 0, 0, 9}}, other = {{2, 0, 0, 0, 0, 8}},
			      zero = {{0}};
	struct rte_ether_addr group = {{1, 0, 0x5e, 0, 0, 1}},
			      all = {{255, 255, 255, 255, 255, 255}};
	struct end a = {0}, b = {.arguments = "mac=02:00:00:00:00:09"};

	link_open(&a, &b);
	assert_true(passes(&a, &b, &other));
	rte_eth_promiscuous_disable(b.id);
	assert_true(passes(&a, &b, &own) && passes(&a, &b, &all));
	assert_false(passes(&a, &b, &other) || passes(&a, &b, &group) || passes(&a, &b, &zero));

	rte_eth_dev_mac_addr_add(b.id, &other, 0);
	rte_eth_dev_set_mc_addr_list(b.id, &group, 1);
	assert_true(passes(&a, &b, &other) && passes(&a, &b, &group));
	rte_eth_dev_mac_addr_remove(b.id, &other);
	rte_eth_dev_set_mc_addr_list(b.id, NULL, 0);
	assert_false(passes(&a, &b, &other) || passes(&a, &b, &group));

	rte_eth_allmulticast_enable(b.id);
	rte_eth_dev_default_mac_addr_set(b.id, &other);
	assert_true(passes(&a, &b, &other) && passes(&a, &b, &group));
	assert_false(passes(&a, &b, &own));
	assert_int_equal(end_xstat(&b, "rx_filtered_drops"), 6);
	assert_int_equal(end_xstat(&b, "rx_good_bytes"), 7 * 60);
	link_close(&a, &b);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_copy_routine_carries_every_shape),
		cmocka_unit_test(unequal_queue_counts_keep_order_and_count_rightly),
		cmocka_unit_test(an_empty_pool_delays_frames_and_loses_none),
		cmocka_unit_test(shared_and_foreign_mbufs_are_freed_rightly),
		cmocka_unit_test(each_drop_has_its_counter),
		cmocka_unit_test(addresses_are_filtered_unless_promiscuous),
	};

	return cmocka_run_group_tests(tests, ports_begin, ports_end);
}
