/* SPDX-License-Identifier: BSD-3-Clause */
#include "guest.h"

#include <err.h>

#include <rte_ethdev.h>

#include "packet/mbuf.h"

#define CACHE_SIZE 512

/* Apart, so that a payload that is never written stays in the cache of whoever reads it. */
static struct rte_mempool *rx_pool, *tx_pool;

static unsigned int
send_frames(struct port *port, unsigned int count, uint64_t stamp)
{
	struct rte_mbuf **mbufs = port->mbufs;
	const struct vecring_frame *frames = next_frames(port);
	const bool whole = options.write_all;
	uint16_t sent;

	if (port->waiting == 0 && rte_mempool_get_bulk(tx_pool, (void **)mbufs, count) == 0) {
		const __m128i rearm = _mm_cvtsi64_si128((int64_t)vn_mbuf_rearm(port->id));

		for (unsigned int i = 0; i < count; i++)
			build_frame(vn_mbuf_arm(mbufs[i], rearm, frames[i].len), &frames[i], whole);
		if (stamp)
			memcpy(rte_pktmbuf_mtod_offset(mbufs[0], void *, STAMP_OFFSET), &stamp,
			       sizeof(stamp));
		advance(port, count);
		port->waiting = count;
	}
	sent = rte_eth_tx_burst(port->id, 0, mbufs, port->waiting);
	port->waiting -= sent;
	memmove(mbufs, mbufs + sent, port->waiting * sizeof(void *));
	return sent;
}

static unsigned int
receive(struct port *port)
{
	struct rte_mbuf *mbufs[MAX_BURST];
	const uint16_t count = rte_eth_rx_burst(port->id, 0, mbufs, options.burst);
	const bool whole = options.read_all;

	for (unsigned int i = 0; i < count; i++)
		inspect_frame(rte_pktmbuf_mtod(mbufs[i], const uint8_t *), mbufs[i]->data_len,
			      whole);
	if (count > 0)
		vn_mbufs_free(mbufs, count);
	return count;
}

static struct rte_mempool *
make_pool(const char *name)
{
	const unsigned int count =
		rte_eth_dev_count_avail() * (options.depth + MAX_BURST) + 2 * CACHE_SIZE;
	const uint16_t room =
		options.size > RTE_MBUF_DEFAULT_DATAROOM ? LONGEST : RTE_MBUF_DEFAULT_DATAROOM;

	return rte_pktmbuf_pool_create(name, count, CACHE_SIZE, 0, RTE_PKTMBUF_HEADROOM + room,
				       SOCKET_ID_ANY);
}

void
ethdev_open(struct port *port, uint16_t id)
{
	struct rte_eth_conf conf = {0};
	struct rte_eth_dev_info info;

	rx_pool = rx_pool ?: make_pool("rx");
	tx_pool = tx_pool ?: make_pool("tx");
	/* memif carries any frame that fits its buffers, but refuses to be told so. */
	if (options.size > RTE_ETHER_MAX_LEN && rte_eth_dev_info_get(id, &info) == 0 &&
	    info.max_rx_pktlen > options.size)
		conf.rxmode.mtu = options.size - RTE_ETHER_HDR_LEN;
	if (!rx_pool || !tx_pool || rte_eth_dev_configure(id, 1, 1, &conf) < 0 ||
	    rte_eth_rx_queue_setup(id, 0, options.depth, SOCKET_ID_ANY, NULL, rx_pool) < 0 ||
	    rte_eth_tx_queue_setup(id, 0, options.depth, SOCKET_ID_ANY, NULL) < 0)
		errx(1, "cannot set up port %u", id);
	rte_eth_dev_set_ptypes(id, RTE_PTYPE_UNKNOWN, NULL, 0);
	if (rte_eth_dev_start(id) < 0)
		errx(1, "cannot start port %u", id);
	rte_eth_promiscuous_enable(id);
	port->id = id;
	port->send = send_frames;
	port->receive = receive;
}
