/* SPDX-License-Identifier: BSD-3-Clause */

/* offender EAL-ARGUMENTS -- OFFENCE: break one rule on port 0, for the model to catch. */
#include <string.h>
#include <unistd.h>

#include <rte_ethdev.h>

#define RING 64

static struct rte_mempool *
start_port(void)
{
	struct rte_mempool *pool = rte_pktmbuf_pool_create(
		"pool", 4 * RING, 0, 0, RTE_MBUF_DEFAULT_BUF_SIZE, SOCKET_ID_ANY);

	if (!pool || rte_eth_dev_configure(0, 1, 1, &(struct rte_eth_conf){0}) < 0 ||
	    rte_eth_rx_queue_setup(0, 0, RING, SOCKET_ID_ANY, NULL, pool) < 0 ||
	    rte_eth_tx_queue_setup(0, 0, 2 * RING, SOCKET_ID_ANY, NULL) < 0 ||
	    rte_eth_dev_start(0) < 0)
		rte_exit(1, "cannot start the port\n");
	return pool;
}

static void
scribble(struct rte_mempool *pool __rte_unused, void *context __rte_unused, void *mbuf,
	 unsigned int index __rte_unused)
{
	++*rte_pktmbuf_mtod((struct rte_mbuf *)mbuf, char *);
}

static void
change_first_descriptor(const char *ring)
{
	*(volatile uint64_t *)rte_memzone_lookup(ring)->addr += 64;
}

static void
send_frames(struct rte_mempool *pool, struct rte_mbuf *first, unsigned int count)
{
	for (unsigned int i = 0; i < count; i++) {
		struct rte_mbuf *mbuf = i == 0 && first ? first : rte_pktmbuf_alloc(pool);

		if (mbuf->pkt_len == 0)
			rte_pktmbuf_append(mbuf, 60);
		rte_eth_tx_burst(0, 0, &mbuf, 1);
	}
}

int
main(int argc, char **argv)
{
	static char outside[RTE_MBUF_DEFAULT_BUF_SIZE];
	const char *offence = argv[argc - 1];
	struct rte_mempool *pool = rte_eal_init(argc, argv) < 0 ? NULL : start_port();
	struct rte_mbuf *mbuf = pool ? rte_pktmbuf_alloc(pool) : NULL;
	struct rte_mbuf *received[4];

	if (!mbuf)
		return 1;
	if (strcmp(offence, "receive-buffer") == 0)
		rte_mempool_obj_iter(pool, scribble, NULL);
	if (strcmp(offence, "unmapped") == 0)
		rte_mbuf_iova_set(mbuf, (uintptr_t)outside);
	if (strcmp(offence, "short") == 0)
		rte_pktmbuf_append(mbuf, 16);
	send_frames(pool, mbuf, 1);
	if (strcmp(offence, "transmit-buffer") == 0)
		scribble(pool, NULL, mbuf, 0);
	if (strcmp(offence, "transmit-descriptor") == 0)
		change_first_descriptor("eth_p0_q0_tx_ring");
	/* Enough to set an RS bit, and to have it written back. */
	send_frames(pool, NULL, 3 * RING / 2);

	if (strcmp(offence, "receive-descriptor") == 0)
		change_first_descriptor("eth_p0_q0_rx_ring");
	puts("ready");
	fflush(stdout);
	while (rte_eth_rx_burst(0, 0, received, RTE_DIM(received)) == 0)
		usleep(1000);
	return 0;
}
