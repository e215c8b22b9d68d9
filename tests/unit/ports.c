/* SPDX-License-Identifier: BSD-3-Clause */
#include "ports.h"

#include <ftw.h>

#include <rte_bus_vdev.h>

#include "vecring/core/reader.h"
#include "vecring/pmd/rte_pmd_vecring.h"

static char directory[] = "/tmp/vecnet-XXXXXX";

int
ports_begin(void **state)
{
	char words[][20] = {"test",        "--no-huge",      "-m256",         "--no-pci",
			    "--no-shconf", "--no-telemetry", "--log-level=4", "--lcores=0@0000"};
	char *argv[LENGTH(words)];

	if (!mkdtemp(directory))
		return -1;
	setenv("VECRING_DIR", directory, 1);
	setenv("RUNTIME_DIRECTORY", directory, 1);
	snprintf(words[LENGTH(words) - 1], sizeof(words[0]), "--lcores=0@%d", sched_getcpu());
	for (size_t i = 0; i < LENGTH(words); i++)
		argv[i] = words[i];
	if (rte_eal_init(LENGTH(argv), argv) < 0)
		return -1;
	/* Calling into the driver also keeps the linker from dropping it. */
	return rte_pmd_vecring_tx_fd(0, 0) == -ENOTSUP ? 0 : -1;
}

static int
remove_entry(const char *path, const struct stat *file, int type, struct FTW *walk)
{
	return remove(path);
}

int
ports_end(void **state)
{
	rte_eal_cleanup();
	return nftw(directory, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

void
end_configure(struct end *end)
{
	uint16_t rx_queues = RTE_MAX(end->rx_queues, 1), tx_queues = RTE_MAX(end->tx_queues, 1);

	end->conf.rxmode.mtu = end->mtu ? end->mtu : UINT16_MAX - RTE_ETHER_HDR_LEN;
	end->conf.rxmode.offloads |= end->no_chains ? 0 : RTE_ETH_RX_OFFLOAD_SCATTER;
	end->conf.txmode.offloads |= RTE_ETH_TX_OFFLOAD_MULTI_SEGS;
	assert_int_equal(rte_eth_dev_configure(end->id, rx_queues, tx_queues, &end->conf), 0);
	for (uint16_t i = 0; i < rx_queues; i++)
		assert_int_equal(rte_eth_rx_queue_setup(end->id, i, 0, 0, NULL, end->pool), 0);
	for (uint16_t i = 0; i < tx_queues; i++)
		assert_int_equal(rte_eth_tx_queue_setup(end->id, i, 0, 0, NULL), 0);
}

void
end_open(struct end *end, bool master)
{
	static unsigned int serial;
	char arguments[256];

	/* Clients go by the alias. */
	snprintf(end->name, sizeof(end->name), "%s_vecring%u", master ? "net" : "eth", serial++);
	snprintf(arguments, sizeof(arguments), "domain=unit,link=link,master=%d,%s", master,
		 end->arguments ? end->arguments : "");
	end->pool =
		rte_pktmbuf_pool_create(end->name, end->mbufs ? end->mbufs : 20000, 0, 0,
					RTE_PKTMBUF_HEADROOM + (end->room ? end->room : 2048), 0);
	assert_non_null(end->pool);
	assert_int_equal(rte_vdev_init(end->name, arguments), 0);
	assert_int_equal(rte_eth_dev_get_port_by_name(end->name, &end->id), 0);
	end_configure(end);
	if (end->takes_unfinished)
		assert_int_equal(rte_pmd_vecring_accept_unfinished(end->id), 0);
	assert_int_equal(rte_eth_dev_start(end->id), 0);
}

void
end_close(struct end *end)
{
	assert_int_equal(rte_vdev_uninit(end->name), 0);
	assert_int_equal(rte_mempool_in_use_count(end->pool), 0);
	rte_mempool_free(end->pool);
}

bool
end_is_up(const struct end *end)
{
	struct rte_eth_link link;

	return rte_eth_link_get_nowait(end->id, &link) == 0 && link.link_status;
}

uint64_t
end_xstat(const struct end *end, const char *name)
{
	uint64_t id, value;

	assert_int_equal(rte_eth_xstats_get_id_by_name(end->id, name, &id), 0);
	assert_int_equal(rte_eth_xstats_get_by_id(end->id, &id, &value, 1), 1);
	return value;
}

void
link_open(struct end *master, struct end *client)
{
	end_open(master, true);
	end_open(client, false);
	WAIT_FOR(end_is_up(master) && end_is_up(client));
}

void
link_close(struct end *master, struct end *client)
{
	end_close(client);
	end_close(master);
}

struct rte_mbuf *
frame_new(const struct end *end, uint32_t number, uint32_t len, uint32_t segment)
{
	struct rte_mbuf *head = NULL;
	uint32_t done = 0;

	do {
		struct rte_mbuf *mbuf = rte_pktmbuf_alloc(end->pool);

		assert_non_null(mbuf);

		uint32_t part = RTE_MIN(RTE_MIN(len - done, segment), rte_pktmbuf_tailroom(mbuf));
		uint8_t *data = (uint8_t *)rte_pktmbuf_append(mbuf, part);

		for (uint32_t i = 0; i < part; i++)
			data[i] = frame_byte(number, done++);
		if (head)
			assert_int_equal(rte_pktmbuf_chain(head, mbuf), 0);
		else
			head = mbuf;
	} while (done < len);
	return head;
}

void
frame_check_and_free(struct rte_mbuf *mbuf, uint32_t number, uint32_t len)
{
	const char *problem = NULL;
	uint32_t done = 0;

	assert_non_null(mbuf);
	if (rte_mbuf_check(mbuf, 1, &problem) < 0)
		fail_msg("%s", problem);
	assert_int_equal(mbuf->pkt_len, len);
	for (const struct rte_mbuf *segment = mbuf; segment; segment = segment->next)
		for (uint32_t i = 0; i < segment->data_len; i++, done++)
			if (rte_pktmbuf_mtod(segment, uint8_t *)[i] != frame_byte(number, done))
				fail_msg("frame %u of %u bytes differs at %u", number, len, done);
	rte_pktmbuf_free(mbuf);
}

void
frame_send(const struct end *end, uint16_t queue, struct rte_mbuf *mbuf)
{
	assert_int_equal(rte_eth_tx_burst(end->id, queue, &mbuf, 1), 1);
}

uint16_t
burst_receive(const struct end *end, uint16_t queue, struct rte_mbuf **mbufs, uint16_t wanted)
{
	uint16_t count = rte_eth_rx_burst(end->id, queue, mbufs, wanted);
	uint64_t start = rte_rdtsc();

	if (count > 0)
		return count;
	while (rte_rdtsc() - start < VECRING_HOLD_CYCLES)
		;
	return rte_eth_rx_burst(end->id, queue, mbufs, wanted);
}

struct rte_mbuf *
frame_receive(const struct end *end, uint16_t queue)
{
	struct rte_mbuf *mbuf;

	return burst_receive(end, queue, &mbuf, 1) ? mbuf : NULL;
}
