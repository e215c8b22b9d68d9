/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The KNI API of DPDK 22.11, over a TAP. Rebuild with "pkg-config vecnet-kni-compat".
 *
 * What differs from the kernel module:
 *  - ip and ifconfig do not wait for a callback. A change that it refuses is put back.
 *  - The kernel's work is done inside rte_kni_tx_burst(), so there is no kernel thread to bind.
 *  - A frame that is longer than an mbuf becomes a chain, and is not dropped.
 *  - A name is taken as it is, so a pattern such as "kni%d" is refused.
 *  - VECNET_KNI_CARRIER=on in the environment stands for the module's "carrier=on".
 *
 * On one interface, one thread at a time may receive and one may transmit. Any may do the rest.
 */
#ifndef VN_RTE_KNI_H
#define VN_RTE_KNI_H

#include <rte_compat.h>
#include <rte_ether.h>
#include <rte_kni_common.h>
#include <rte_pci.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

struct rte_kni;
struct rte_mbuf;
struct rte_mempool;

/*
 * rte_kni_handle_request() calls these. Each returns 0, or a negative value to refuse. If one of
 * the last three is NULL, the change is made on port_id through ethdev, unless that is UINT16_MAX.
 */
struct rte_kni_ops {
	uint16_t port_id;
	int (*change_mtu)(uint16_t port_id, unsigned int new_mtu);
	int (*config_network_if)(uint16_t port_id, uint8_t if_up);
	int (*config_mac_address)(uint16_t port_id, uint8_t mac_addr[]);
	int (*config_promiscusity)(uint16_t port_id, uint8_t to_on);
	int (*config_allmulticast)(uint16_t port_id, uint8_t to_on);
};

struct rte_kni_conf {
	char name[RTE_KNI_NAMESIZE];

	/* These are accepted and have no effect. */
	uint32_t core_id;
	uint16_t group_id;
	unsigned int mbuf_size;
	struct rte_pci_addr addr;
	struct rte_pci_id id;
	__extension__ uint8_t force_bind : 1;

	uint8_t mac_addr[RTE_ETHER_ADDR_LEN]; /* all 0 for a random one */
	uint16_t mtu;                         /* 0 for 1500 */
	uint16_t min_mtu, max_mtu;            /* 0 for no limit */
};

/* Call this first. The count is ignored. Returns 0. */
int rte_kni_init(unsigned int max_kni_ifaces);

/* No interface can be made after this, until the next rte_kni_init(). */
void rte_kni_close(void);

/*
 * Make an interface, down and without carrier. "ops" may be NULL.
 * Logs and returns NULL on error.
 */
struct rte_kni *rte_kni_alloc(struct rte_mempool *pktmbuf_pool, const struct rte_kni_conf *conf,
			      struct rte_kni_ops *ops);

/* NULL if there is none of that name. */
struct rte_kni *rte_kni_get(const char *name);
const char *rte_kni_get_name(const struct rte_kni *kni);

/* Take up to "num" frames that the kernel has sent, with their checksums done. */
unsigned int rte_kni_rx_burst(struct rte_kni *kni, struct rte_mbuf **mbufs, unsigned int num);

/* Give frames to the kernel. All are taken and freed. */
unsigned int rte_kni_tx_burst(struct rte_kni *kni, struct rte_mbuf **mbufs, unsigned int num);

/* The rest return a negative value on error, and otherwise 0 unless they say so. */

int rte_kni_release(struct rte_kni *kni);

/* Pass the interface's changes to the callbacks. It is cheap enough for every turn of a loop. */
int rte_kni_handle_request(struct rte_kni *kni);

/* Registering fails while there are callbacks already. */
int rte_kni_register_handlers(struct rte_kni *kni, struct rte_kni_ops *ops);
int rte_kni_unregister_handlers(struct rte_kni *kni);

/* Set the carrier. Returns 1 if it was on before. */
int rte_kni_update_link(struct rte_kni *kni, unsigned int linkup);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
