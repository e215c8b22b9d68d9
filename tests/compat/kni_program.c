/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A program written for DPDK's KNI, which uses every call. It joins the interfaces "left" and
 * "right" until SIGINT. "left" has callbacks that print, and "right" has the defaults for port 0.
 */
#include <signal.h>
#include <stdio.h>

#include <rte_cycles.h>
#include <rte_eal.h>
#include <rte_ethdev.h>
#include <rte_kni.h>

#define CHECK(condition)                                                                           \
	do {                                                                                       \
		if (!(condition))                                                                  \
			rte_exit(EXIT_FAILURE, "line %d: %s\n", __LINE__, #condition);             \
	} while (0)

static volatile sig_atomic_t stopping;
static struct rte_kni *left, *right;

static void
stop(int number)
{
	stopping = number;
}

static int
change_mtu(uint16_t port_id, unsigned int new_mtu)
{
	printf("port %u mtu %u\n", port_id, new_mtu);
	return new_mtu == 1234 ? -EINVAL : 0;
}

static int
config_network_if(uint16_t port_id, uint8_t if_up)
{
	printf("port %u up %u\n", port_id, if_up);
	return rte_kni_update_link(left, if_up) < 0 ? -EIO : 0;
}

static int
config_mac_address(uint16_t port_id, uint8_t mac_addr[])
{
	printf("port %u mac ends in %02x\n", port_id, mac_addr[5]);
	return 0;
}

static int
config_promiscusity(uint16_t port_id, uint8_t to_on)
{
	printf("port %u promiscuous %u\n", port_id, to_on);
	return 0;
}

static int
config_allmulticast(uint16_t port_id, uint8_t to_on)
{
	printf("port %u allmulticast %u\n", port_id, to_on);
	return 0;
}

static void
make_interfaces(struct rte_mempool *pool)
{
	struct rte_kni_ops defaults = {.port_id = 0};
	struct rte_kni_ops ops = {7,
				  change_mtu,
				  config_network_if,
				  config_mac_address,
				  config_promiscusity,
				  config_allmulticast};
	struct rte_kni_conf conf = {.name = "left",
				    .core_id = 0,
				    .group_id = 0,
				    .mbuf_size = RTE_MBUF_DEFAULT_DATAROOM,
				    .force_bind = 1,
				    .mac_addr = {2, 0, 0, 0, 0, 0x11},
				    .mtu = 1400,
				    .min_mtu = 576,
				    .max_mtu = 9000};

	CHECK(rte_kni_alloc(pool, &conf, NULL) == NULL);
	CHECK(rte_kni_init(2) == 0);
	CHECK(rte_kni_alloc(NULL, &conf, NULL) == NULL);
	left = rte_kni_alloc(pool, &conf, NULL);
	CHECK(left && rte_kni_alloc(pool, &conf, NULL) == NULL);
	CHECK(rte_kni_register_handlers(left, &ops) == 0);
	CHECK(rte_kni_register_handlers(left, &ops) < 0);
	CHECK(rte_kni_unregister_handlers(left) == 0);
	CHECK(rte_kni_register_handlers(left, &ops) == 0);

	memset(&conf, 0, sizeof(conf));
	snprintf(conf.name, RTE_KNI_NAMESIZE, "right");
	right = rte_kni_alloc(pool, &conf, &defaults);
	CHECK(right && rte_kni_get("right") == right && rte_kni_get("neither") == NULL);
	CHECK(strcmp(rte_kni_get_name(left), "left") == 0);
	CHECK(rte_kni_update_link(right, 1) == 0);
	CHECK(rte_kni_update_link(right, 1) == 1);
}

static unsigned int
pass_on(struct rte_kni *from, struct rte_kni *to)
{
	struct rte_mbuf *mbufs[32];
	const unsigned int count = rte_kni_rx_burst(from, mbufs, RTE_DIM(mbufs));

	CHECK(rte_kni_tx_burst(to, mbufs, count) == count);
	CHECK(rte_kni_handle_request(from) == 0);
	return count;
}

int
main(int argc, char **argv)
{
	struct rte_mempool *pool;

	setvbuf(stdout, NULL, _IOLBF, 0);
	signal(SIGINT, stop);
	CHECK(rte_eal_init(argc, argv) >= 0);
	pool = rte_pktmbuf_pool_create("pool", 511, 0, 0, RTE_MBUF_DEFAULT_BUF_SIZE, SOCKET_ID_ANY);
	CHECK(pool);
	make_interfaces(pool);
	printf("ready\n");
	while (!stopping)
		if (pass_on(left, right) + pass_on(right, left) == 0)
			rte_delay_us_sleep(100);

	CHECK(rte_kni_release(left) == 0 && rte_kni_release(right) == 0);
	CHECK(rte_kni_release(NULL) < 0 && rte_kni_get("left") == NULL);
	CHECK(rte_mempool_full(pool));
	rte_kni_close();
	return rte_eal_cleanup();
}
