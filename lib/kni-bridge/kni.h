/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A kernel interface that a DPDK program stands behind.
 *
 * Frames move through vn_kni_send() and vn_kni_receive(). Each direction of each queue belongs to
 * one thread at a time. Both make system calls. On a TAP neither waits; with the other back ends,
 * sending waits up to 0.1 s for the kernel's thread.
 *
 * Settings move through vn_kni_sync(), which one control thread calls. The kernel accepts a change
 * by itself, so ip and ifconfig never wait for the program. The change then goes to a handler, and
 * is put back if that refuses it. Messages go to DPDK's log, as type "kni-bridge".
 */
#ifndef VN_KNI_H
#define VN_KNI_H

#include <net/if.h>
#include <sched.h>
#include <stdbool.h>

#include <rte_ether.h>
#include <rte_mbuf.h>

#pragma GCC visibility push(default)

#define VN_KNI_MAX_QUEUES 16
#define VN_KNI_MAX_MACS 256
#define VN_KNI_MAX_FRAME (65535 + RTE_ETHER_HDR_LEN + 2 * RTE_VLAN_HLEN)

/* Some changes raise no event, so call vn_kni_sync() about this often in any case. */
#define VN_KNI_SYNC_MS 100

struct vn_kni;

struct vn_kni_error {
	char text[256]; /* the cause and the fix */
};

struct vn_kni_macs {
	unsigned int count;
	struct rte_ether_addr mac[VN_KNI_MAX_MACS];
};

/*
 * Each returns 0, or a negative errno to refuse. NULL accepts. A refused list is made up for as a
 * NIC's driver would, by asking for promiscuous or all-multicast mode.
 */
struct vn_kni_handlers {
	int (*set_up)(void *context, bool up);
	int (*set_mtu)(void *context, uint32_t mtu);
	int (*set_mac)(void *context, const struct rte_ether_addr *mac);
	int (*set_promiscuous)(void *context, bool on);
	int (*set_all_multicast)(void *context, bool on);
	int (*set_unicast)(void *context, const struct vn_kni_macs *macs); /* beside the main one */
	int (*set_multicast)(void *context, const struct vn_kni_macs *macs);
};

struct vn_kni_config {
	const char *name;
	const char *backend; /* NULL for the default, "tap"; or "vhost" or "kni" */
	unsigned int queues;
	struct rte_ether_addr mac;
	uint32_t mtu;

	/* What vn_kni_receive() makes. It does in software whatever is not offloaded. */
	struct rte_mempool *pool;
	uint64_t tx_offloads;  /* RTE_ETH_TX_OFFLOAD_*: checksums, TCP_TSO and MULTI_SEGS */
	uint16_t max_segments; /* of one chain for TSO */

	/* The port may give unfinished checksums without saying so, as AF_PACKET on a veth does. */
	bool unmarked_offloads;

	struct vn_kni_handlers handlers;
	void *context;

	const cpu_set_t
		*thread_cpus; /* for a back end that needs a thread; NULL for the caller's */
};

/* In frames. One that was merged or cut up counts as it was on the port's side. */
struct vn_kni_stats {
	uint64_t to_kernel, from_kernel;
	uint64_t coalesced; /* of to_kernel: went in as part of a larger one */
	uint64_t segmented; /* of from_kernel: were cut from a larger one */
	uint64_t down;      /* were for the kernel while the interface was down or gone */
	uint64_t errors;    /* were refused by the kernel, or came from it malformed */
	uint64_t overflow;  /* the kernel's own count: it found its queue to us full */
};

/* These two change nothing, and return 0 or -EINVAL. A back end must be there to be used. */
int vn_kni_check_name(const char *name, struct vn_kni_error *error);
int vn_kni_check_backend(const char *backend, struct vn_kni_error *error);

/* Whether it takes frames of more than one TCP segment. If not, the port must not merge them. */
bool vn_kni_backend_has_offloads(const char *backend);

/* The interface starts down and without carrier. It lasts until closed or the process ends. */
int vn_kni_open(struct vn_kni **result, const struct vn_kni_config *config,
		struct vn_kni_error *error);
void vn_kni_close(struct vn_kni *kni);

/*
 * Give frames to the kernel in order, merging a TCP flow's consecutive segments. It follows the
 * mbufs' RX_L4_CKSUM and RX_LRO flags, changes no frame, and frees them all.
 */
void vn_kni_send(struct vn_kni *kni, unsigned int queue, struct rte_mbuf **mbufs,
		 unsigned int count);

/*
 * Take up to "count" frames from the kernel, and no more after the first 64 KiB. What is left of a
 * large frame, or lacks an mbuf, waits for the next call. Frames with offloads need
 * rte_eth_tx_prepare().
 */
unsigned int vn_kni_receive(struct vn_kni *kni, unsigned int queue, struct rte_mbuf **mbufs,
			    unsigned int count);

enum vn_kni_queue_state {
	VN_KNI_FLOWING, /* after an empty receive, wait for the descriptor */
	VN_KNI_HOLDING, /* a frame has been read, and waits for the next call */
	VN_KNI_ENDED,   /* drained, or the interface is gone */
};

/* For the thread that receives. Watch the descriptor with EPOLLET. */
enum vn_kni_queue_state vn_kni_queue_state(const struct vn_kni *kni, unsigned int queue);
int vn_kni_queue_fd(const struct vn_kni *kni, unsigned int queue);

/* Have each queue end once it has given what it holds now. Any thread may call it. */
void vn_kni_drain(struct vn_kni *kni);

/* Pass the interface's changes to the handlers. Returns 0, or -ENODEV once it has been deleted. */
int vn_kni_sync(struct vn_kni *kni);

/* Readable when vn_kni_sync() is worth calling early. */
int vn_kni_event_fd(const struct vn_kni *kni);

/* For the same thread. The link shows as carrier, and after a sync its speed in ethtool. */
int vn_kni_set_link(struct vn_kni *kni, bool up, uint32_t mbps);

/* For the same thread: give it another address, as ip would. Returns 0 or a negative errno. */
int vn_kni_set_mac(struct vn_kni *kni, const struct rte_ether_addr *mac);

/* As of the last vn_kni_sync(). Any thread may ask. */
bool vn_kni_is_up(const struct vn_kni *kni);
void vn_kni_stats(const struct vn_kni *kni, struct vn_kni_stats *stats);

#pragma GCC visibility pop

#endif
