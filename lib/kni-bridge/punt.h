/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Punting: control traffic goes to a kernel interface, and the rest stays with the program.
 *
 * Workers do no I/O on the interface and never wait. They pass frames through one ring for
 * each class to a relay thread, which serves the classes in turn and brings back the kernel's.
 *
 *   A frame for                     is
 *   one of the interface's MACs     taken, if its class is on
 *   a group                         copied, if its class is on; "multicast" only if joined
 *   anything else                   left, unless an expression matches
 *
 * Nothing is punted while the interface is down.
 */
#ifndef VN_PUNT_H
#define VN_PUNT_H

#include "kni.h"

#pragma GCC visibility push(default)

enum vn_punt_class {
	VN_PUNT_ARP,
	VN_PUNT_ND,
	VN_PUNT_ICMP,
	VN_PUNT_DHCP,
	VN_PUNT_VRRP,
	VN_PUNT_OSPF,
	VN_PUNT_BGP,
	VN_PUNT_BFD,
	VN_PUNT_LLDP,
	VN_PUNT_LACP,
	VN_PUNT_STP,
	VN_PUNT_LOCAL,
	VN_PUNT_MULTICAST,
	VN_PUNT_FIRST_EXPRESSION,
	VN_PUNT_MAX_CLASSES = VN_PUNT_FIRST_EXPRESSION + 8,
};

struct vn_punt_rule {
	char name[32];
	bool on;
	uint32_t rate;  /* frames a second; a tenth of that may come at once */
	uint32_t depth; /* mbufs that may wait for the kernel */
	struct vn_filter *filter;
};

struct vn_punt_rules {
	unsigned int count;
	struct vn_punt_rule rule[VN_PUNT_MAX_CLASSES];
};

/* Every built-in class, at its default rate. */
void vn_punt_rules_init(struct vn_punt_rules *rules);
void vn_punt_rules_free(struct vn_punt_rules *rules);

/*
 * Change the rules by a list such as "none,arp,icmp=100" or "no-stp", or add a class by
 * "[NAME[=RATE]:]EXPRESSION". Returns 0 or -EINVAL.
 */
int vn_punt_rules_parse(struct vn_punt_rules *rules, const char *text, struct vn_kni_error *error);

/* The most mbufs that punting by these rules holds. */
unsigned int vn_punt_mbufs(const struct vn_punt_rules *rules);

struct vn_punt;

/*
 * This takes over queue 0 of the interface. The rules must last. "by_ip" is for a program whose
 * forwarded traffic is sent to the interface's MAC too: of IP, only the kernel's own is then taken.
 * Returns NULL with errno set.
 */
struct vn_punt *vn_punt_create(struct vn_kni *kni, const struct vn_punt_rules *rules, bool by_ip);

/* Once no thread uses it or syncs the interface. */
void vn_punt_free(struct vn_punt *punt);

/* The relay's thread function. It returns after vn_punt_stop(), with all that was punted sent. */
void *vn_punt_relay(void *context);
void vn_punt_stop(struct vn_punt *punt);

/* For any worker. The frames that are not taken stay in "mbufs", in order; returns how many. */
unsigned int vn_punt_divert(struct vn_punt *punt, struct rte_mbuf **mbufs, unsigned int count);

/*
 * For a switch, which has decided that these frames are the kernel's. It takes them all, and those
 * of no class count as "local" or "multicast". They may be shared. Each one's "port" is its input,
 * and inputs that want more than a class has get equal shares of it.
 */
void vn_punt_give(struct vn_punt *punt, struct rte_mbuf **mbufs, unsigned int count);

enum vn_punt_verdict {
	VN_PUNT_GIVEN,
	VN_PUNT_LIMITED,
	VN_PUNT_FULL,
};

/* The same for one frame, for a caller that must know what became of it. */
enum vn_punt_verdict vn_punt_give_one(struct vn_punt *punt, struct rte_mbuf *mbuf);

/*
 * A quick test, for a loop that the worker has anyway. Unless bit 0 of vn_punt_sift() is set for
 * some frame, a burst needs no diverting. The sieve marks the last bytes of the interface's MACs.
 * Its bytes change one at a time, and are read as plain ones so that a load joins its "or".
 */
const uint8_t *vn_punt_sieve(const struct vn_punt *punt);

static inline uint8_t
vn_punt_sift_address(const uint8_t *sieve, const uint8_t *destination)
{
	return destination[0] | sieve[destination[RTE_ETHER_ADDR_LEN - 1]];
}

static inline uint8_t
vn_punt_sift(const uint8_t *sieve, const struct rte_mbuf *mbuf)
{
	return vn_punt_sift_address(sieve, rte_pktmbuf_mtod(mbuf, const uint8_t *));
}

/* For one worker: these stand for vn_kni_receive() and the calls that go with it. */
unsigned int vn_punt_collect(struct vn_punt *punt, struct rte_mbuf **mbufs, unsigned int count);
enum vn_kni_queue_state vn_punt_state(const struct vn_punt *punt);
int vn_punt_fd(const struct vn_punt *punt);
void vn_punt_drain(struct vn_punt *punt);

struct vn_punt_stats {
	uint64_t taken, copied;
	uint64_t limited, full;           /* were over the rate, or found no room */
	uint64_t lost_limited, lost_full; /* of those: were not copies, so nobody got them */
};

void vn_punt_stats(const struct vn_punt *punt, unsigned int class_index,
		   struct vn_punt_stats *stats);

#pragma GCC visibility pop

#endif
