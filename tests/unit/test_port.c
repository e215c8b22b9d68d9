/* SPDX-License-Identifier: BSD-3-Clause */

/* lib/port, on a type that has no device; and a kernel interface that comes and goes. */
#include <dirent.h>
#include <unistd.h>

#include "eal.h"
#include "loop_port.h"
#include "port/pool.h"
#include "ports/netdev/netdev.h"
#include "sched/control.h"
#include "unit.h"

#define SHARED_FRAMES 200000

static struct vn_port *port;
static bool has_own_network;

static int
open_loop(struct vn_port **result, const char *name)
{
	return vn_port_open(result, vn_port_spec_implied(&loop_type, name, NULL), VN_ANY_NUMBER);
}

static int
start_loop(void **state)
{
	return open_loop(&port, "loop") ?: vn_port_plan(port) ?: vn_pools_create(0) ?: vn_port_start(port);
}

/* No test may leave an mbuf behind. */
static int
close_loop(void **state)
{
	const struct rte_mempool *pool = port->pool;

	vn_port_close(port);
	return rte_mempool_full(pool) ? 0 : -1;
}

static void
fill(struct vn_tx_buffer *buffer, uint16_t count, uint16_t len)
{
	while (rte_pktmbuf_alloc_bulk(port->pool, buffer->mbufs, count) < 0)
		sched_yield();
	for (uint16_t i = 0; i < count; i++)
		memset(rte_pktmbuf_append(buffer->mbufs[i], len), i, len);
	vn_tx_buffer_filled(buffer, count);
}

static void
ids_stay_and_the_lowest_free_one_is_next(void **state)
{
	struct vn_port *found;
	char name[16];

	for (unsigned int id = 0; id < VN_MAX_PORTS; id++) {
		sprintf(name, "p%u", id);
		assert_int_equal(open_loop(&found, name), 0);
		assert_ptr_equal(found, vn_ports[id]);
	}
	assert_int_equal(open_loop(&found, "more"), -VN_FULL);
	vn_port_close(vn_ports[700]);
	vn_port_close(vn_ports[5]);
	assert_int_equal(vn_port_lookup("p700", &found), -VN_NOT_FOUND);
	assert_int_equal(open_loop(&found, "p1023"), 0);
	assert_true(found->id == 5 && found->number == 5);
	assert_int_equal(vn_port_lookup("p1023", &found), -VN_INVALID);
	assert_int_equal(vn_port_lookup("701", &found), 0);
	assert_string_equal(found->name, "p701");
	for (unsigned int id = 0; id < VN_MAX_PORTS; id++)
		if (vn_ports[id])
			vn_port_close(vn_ports[id]);
}

static void
every_frame_is_counted(void **state)
{
	struct rte_mbuf *mbufs[VN_MAX_BURST];
	struct vn_tx_buffer buffer;
	struct vn_snapshot snapshot;

	fill(&buffer, 1, 1600);
	assert_int_equal(vn_tx_buffer_send(&buffer, port->txq), 1);
	for (unsigned int i = 0; i < 3; i++) {
		fill(&buffer, 400, 60);
		vn_tx_buffer_send(&buffer, port->txq);
	}
	vn_tx_buffer_give_up(&buffer, port->txq);
	assert_int_equal(vn_receive(port->rxq, mbufs, 11), 10);
	rte_pktmbuf_free_bulk(mbufs, 10);
	vn_port_stop(port);

	vn_stats_read(&port->stats, &snapshot);
	assert_int_equal(snapshot.counts[VN_TX_PACKETS], 1023);
	assert_int_equal(snapshot.counts[VN_TX_BYTES], 1600 + 1022 * 60);
	assert_int_equal(snapshot.counts[vn_tx_full], 1201 - 1023);
	assert_int_equal(snapshot.counts[VN_RX_BYTES], 600);
	assert_int_equal(snapshot.counts[vn_rx_oversize], 1);
	assert_int_equal(snapshot.counts[vn_rx_abandoned], 1012);
}

static uint16_t
drop_last(const struct vn_hook *hook, struct vn_queue *rxq, struct rte_mbuf **mbufs, uint16_t count)
{
	vn_drop(rxq, vn_rx_filtered, &mbufs[count - 1], 1);
	return count - 1;
}

static uint16_t
send_half(const struct vn_hook *hook, struct vn_queue *txq, struct rte_mbuf **mbufs, uint16_t count)
{
	return vn_hook_send(hook->next, txq, mbufs, count / 2);
}

static void
hooks_see_bursts_until_they_are_removed(void **state)
{
	struct vn_hook rx[2] = {{.receive = drop_last}, {.receive = drop_last}};
	struct vn_hook tx[2] = {{.send = send_half}, {.send = send_half}};
	struct rte_mbuf *mbufs[VN_MAX_BURST];
	struct vn_tx_buffer buffer;

	for (unsigned int i = 0; i < 2; i++) {
		vn_hook_add(port->rxq, &rx[i]);
		vn_hook_add(port->txq, &tx[i]);
	}
	fill(&buffer, 16, 60);
	for (unsigned int hooks = 2, sent = 4;; hooks--, sent = 6) {
		assert_int_equal(vn_tx_buffer_send(&buffer, port->txq), sent);
		assert_int_equal(vn_receive(port->rxq, mbufs, 32), sent - hooks);
		rte_pktmbuf_free_bulk(mbufs, sent - hooks);
		if (hooks == 0)
			break;
		vn_hook_remove(port->rxq, &rx[2 - hooks]);
		vn_hook_remove(port->txq, &tx[hooks - 1]);
	}
	assert_int_equal(vn_port_counter(port, vn_rx_filtered), 3);
}

static void *
send_many(void *txq)
{
	struct vn_tx_buffer buffer;

	for (unsigned int sent = 0; sent < SHARED_FRAMES; sent += 8)
		for (fill(&buffer, 8, 60); buffer.count > 0;)
			if (vn_tx_buffer_send(&buffer, txq) == 0)
				sched_yield();
	return NULL;
}

/* The loop's ring takes one sender at a time, and would lose or repeat frames with two. */
static void
workers_share_a_port_that_has_one_queue(void **state)
{
	const uint64_t deadline = vn_now() + 60 * VN_SECOND;
	struct rte_mbuf *mbufs[VN_MAX_BURST];
	pthread_t senders[2];

	assert_true(port->queues == 1 && port->senders == 2);
	for (unsigned int i = 0; i < 2; i++)
		assert_int_equal(vn_thread_start(&senders[i], "sender", send_many, &port->txq[i]),
				 0);
	while (vn_port_counter(port, VN_RX_PACKETS) < 2 * SHARED_FRAMES && vn_now() < deadline) {
		const uint16_t count = vn_receive(port->rxq, mbufs, 64);

		rte_pktmbuf_free_bulk(mbufs, count);
		if (count == 0)
			sched_yield();
	}
	assert_int_equal(vn_port_counter(port, VN_RX_PACKETS), 2 * SHARED_FRAMES);
	for (unsigned int i = 0; i < 2; i++)
		pthread_join(senders[i], NULL);
	assert_int_equal(vn_port_counter(port, VN_TX_PACKETS), 2 * SHARED_FRAMES);
}

static unsigned int
count_entries(const char *path)
{
	DIR *directory = opendir(path);
	unsigned int count = 0;

	while (readdir(directory))
		count++;
	closedir(directory);
	return count;
}

static unsigned int
count_groups(void)
{
	const struct vn_group *group;
	unsigned int count = 0;

	TAILQ_FOREACH (group, &port->stats.groups, entry)
		count++;
	return count;
}

static void
a_kernel_interface_leaves_nothing_behind(void **state)
{
	static struct vn_punt_rules rules;
	const struct vn_netdev_options options = {.names = {1, {"unit0"}}, .punt = &rules};
	const unsigned int descriptors = count_entries("/proc/self/fd"), groups = count_groups();

	if (!has_own_network || access("/dev/net/tun", W_OK) < 0) {
		print_message("needs a network namespace and /dev/net/tun, and so root\n");
		if (getenv("CI"))
			fail();
		skip();
	}
	vn_punt_rules_init(&rules);
	for (unsigned int round = 0; round < VN_MAX_NETDEVS + 1; round++) {
		assert_int_equal(vn_netdev_add(port, &options, -1) ?: vn_netdev_open(port), 0);
		assert_int_not_equal(if_nametoindex("unit0"), 0);
		assert_true(count_groups() > groups);
		assert_int_not_equal(vn_timers_run(vn_now()), VN_NEVER);
		vn_netdev_remove(port);
		assert_int_equal(if_nametoindex("unit0"), 0);
		assert_int_equal(count_groups(), groups);
		assert_int_equal(vn_timers_run(vn_now()), VN_NEVER);
	}
	assert_int_equal(count_entries("/proc/self/fd"), descriptors);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(ids_stay_and_the_lowest_free_one_is_next),
		cmocka_unit_test_setup_teardown(every_frame_is_counted, start_loop, close_loop),
		cmocka_unit_test_setup_teardown(hooks_see_bursts_until_they_are_removed, start_loop,
						close_loop),
		cmocka_unit_test_setup_teardown(workers_share_a_port_that_has_one_queue, start_loop,
						close_loop),
		cmocka_unit_test_setup_teardown(a_kernel_interface_leaves_nothing_behind,
						start_loop, close_loop),
	};
	int failed;

	has_own_network = unshare(CLONE_NEWNET) == 0;
	sched_getaffinity(0, sizeof(vn_control_cpus), &vn_control_cpus);
	vn_port_policy.switching = true;
	if (vn_timers_init() < 0 || start_eal() < 0)
		return 1;
	failed = cmocka_run_group_tests(tests, NULL, NULL);
	rte_eal_cleanup();
	return failed;
}
