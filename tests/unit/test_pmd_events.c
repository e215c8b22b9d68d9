/* SPDX-License-Identifier: BSD-3-Clause */

/* The driver's control path: peers coming and going, and wake-ups. */
#include <poll.h>
#include <pthread.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "ports.h"
#include "vecring/pmd/rte_pmd_vecring.h"

static void
without_a_peer_nothing_is_taken(void **state)
{
	struct end a = {0};
	struct rte_mbuf *mbuf;

	end_open(&a, true);
	mbuf = frame_new(&a, 0, 60, WHOLE);
	assert_false(end_is_up(&a));
	assert_int_equal(rte_eth_tx_burst(a.id, 0, &mbuf, 1), 0);
	rte_pktmbuf_free(mbuf);
	end_close(&a);
}

static void
what_a_departed_sender_published_is_delivered(void **state)
{
	struct end a = {0}, b = {0};

	link_open(&a, &b);
	for (uint32_t i = 0; i < 100; i++)
		frame_send(&b, 0, frame_new(&b, i, 60, WHOLE));
	end_close(&b);
	for (uint32_t i = 0; i < 100; i++) {
		assert_true(end_is_up(&a));
		frame_check_and_free(frame_receive(&a, 0), i, 60);
	}
	WAIT_FOR(!end_is_up(&a));
	assert_int_equal(end_xstat(&a, "rx_abandoned_drops"), 0);
	end_close(&a);
}

static void
unread_frames_are_counted_once_and_never_reappear(void **state)
{
	struct end a = {0}, b = {0};

	link_open(&a, &b);
	for (uint32_t i = 0; i < 7; i++) {
		frame_send(&a, 0, frame_new(&a, i, 60, WHOLE));
		frame_send(&b, 0, frame_new(&b, i, 60, WHOLE));
	}
	frame_check_and_free(frame_receive(&a, 0), 0, 60);
	rte_eth_dev_stop(b.id);
	WAIT_FOR(!end_is_up(&a));
	assert_int_equal(end_xstat(&a, "rx_abandoned_drops"), 6);
	assert_int_equal(end_xstat(&b, "rx_abandoned_drops"), 7);
	assert_int_equal(end_xstat(&a, "tx_unread_drops") + end_xstat(&b, "tx_unread_drops"), 0);

	b.rx_queues = b.tx_queues = 4;
	end_configure(&b);
	assert_int_equal(rte_eth_dev_start(b.id), 0);
	WAIT_FOR(end_is_up(&a) && end_is_up(&b));
	assert_null(frame_receive(&a, 0));
	assert_null(frame_receive(&b, 0));
	frame_send(&b, 3, frame_new(&b, 42, 60, WHOLE));
	frame_check_and_free(frame_receive(&a, 0), 42, 60);
	link_close(&a, &b);
}

static _Atomic bool quit;
static _Atomic uint64_t sent, received;

static void *
pump(void *context)
{
	const struct end *end = context;
	struct rte_mbuf *mbufs[8];

	while (!quit) {
		uint16_t count;

		for (int i = 0; i < 8; i++)
			mbufs[i] = frame_new(end, 0, 60, WHOLE);
		count = rte_eth_tx_burst(end->id, 0, mbufs, 8);
		rte_pktmbuf_free_bulk(mbufs + count, 8 - count);
		sent += count;
		rte_pktmbuf_free_bulk(mbufs, rte_eth_rx_burst(end->id, 0, mbufs, 8));
		sched_yield();
	}
	return NULL;
}

static void
a_peer_can_come_and_go_under_a_running_thread(void **state)
{
	struct end a = {0}, b = {0};
	pthread_t thread;

	link_open(&a, &b);
	assert_int_equal(pthread_create(&thread, NULL, pump, &a), 0);
	for (int round = 0; round < 40; round++) {
		struct rte_mbuf *mbuf;

		WAIT_FOR((mbuf = frame_receive(&b, 0)));
		frame_check_and_free(mbuf, 0, 60);
		received++;
		rte_eth_dev_set_link_down(b.id);
		rte_eth_dev_set_link_up(b.id);
	}
	rte_eth_dev_stop(b.id);
	WAIT_FOR(!end_is_up(&a));
	quit = true;
	pthread_join(thread, NULL);
	assert_int_equal(sent, received + end_xstat(&b, "rx_abandoned_drops") +
				       end_xstat(&a, "tx_unread_drops"));
	link_close(&a, &b);
}

static int
count_event(uint16_t port, enum rte_eth_event_type type, void *counter, void *unused)
{
	++*(_Atomic int *)counter;
	return 0;
}

static void
link_changes_raise_events(void **state)
{
	struct end a = {.conf.intr_conf.lsc = 1}, b = {0};
	static _Atomic int events;

	end_open(&a, true);
	rte_eth_dev_callback_register(a.id, RTE_ETH_EVENT_INTR_LSC, count_event, &events);
	end_open(&b, false);
	WAIT_FOR(events == 1);
	assert_true(end_is_up(&a));
	end_close(&b);
	WAIT_FOR(events == 2);
	assert_false(end_is_up(&a));
	WAIT_FOR(rte_eth_dev_callback_unregister(a.id, RTE_ETH_EVENT_INTR_LSC, count_event,
						 &events) == 0);
	end_close(&a);
}

static void
receive_interrupts_outlast_a_connection(void **state)
{
	struct end a = {.conf.intr_conf.rxq = 1}, b = {.tx_queues = 2};
	int epoll = epoll_create1(0);
	struct rte_epoll_event event;

	end_open(&a, true);
	assert_int_equal(rte_eth_dev_rx_intr_ctl_q(a.id, 0, epoll, RTE_INTR_EVENT_ADD, NULL), 0);
	for (uint32_t round = 0; round < 2; round++) {
		/* Armed with no peer, it is woken by one's arrival. */
		rte_eth_dev_rx_intr_enable(a.id, 0);
		end_open(&b, false);
		assert_int_equal(rte_epoll_wait(epoll, &event, 1, 10000), 1);
		WAIT_FOR(end_is_up(&a) && end_is_up(&b));

		for (uint16_t ring = 0; ring < 2; ring++) {
			rte_eth_dev_rx_intr_enable(a.id, 0);
			assert_int_equal(rte_epoll_wait(epoll, &event, 1, 0), 0);
			frame_send(&b, ring, frame_new(&b, round, 60, WHOLE));
			assert_int_equal(rte_epoll_wait(epoll, &event, 1, 0), 1);
			frame_check_and_free(frame_receive(&a, 0), round, 60);
		}
		end_close(&b);
		WAIT_FOR(!end_is_up(&a));
	}
	end_close(&a);
	close(epoll);
}

static void
a_full_ring_wakes_its_sender(void **state)
{
	struct end a = {.arguments = "lines=64", .conf.intr_conf.rxq = 1}, b = {0};
	struct pollfd room = {.events = POLLIN};

	link_open(&a, &b);
	assert_int_equal(rte_pmd_vecring_tx_fd(b.id, 0), -EINVAL);
	room.fd = rte_pmd_vecring_tx_fd(a.id, 0);
	for (uint32_t i = 0; i < 32; i++)
		frame_send(&a, 0, frame_new(&a, i, 60, WHOLE));
	assert_int_equal(rte_pmd_vecring_tx_arm(a.id, 0), 0);
	for (uint32_t i = 0; i < 16; i++) {
		assert_int_equal(poll(&room, 1, 0), 0);
		frame_check_and_free(frame_receive(&b, 0), i, 60);
	}
	assert_int_equal(poll(&room, 1, 0), 1);
	link_close(&a, &b);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(without_a_peer_nothing_is_taken),
		cmocka_unit_test(what_a_departed_sender_published_is_delivered),
		cmocka_unit_test(unread_frames_are_counted_once_and_never_reappear),
		cmocka_unit_test(a_peer_can_come_and_go_under_a_running_thread),
		cmocka_unit_test(link_changes_raise_events),
		cmocka_unit_test(receive_interrupts_outlast_a_connection),
		cmocka_unit_test(a_full_ring_wakes_its_sender),
	};

	return cmocka_run_group_tests(tests, ports_begin, ports_end);
}
