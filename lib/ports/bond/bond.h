/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A bond is a port whose frames go by its members, which are ports too. The program polls each
 * member, and treats what vn_bond_receive() leaves as the bond's. The control thread follows the
 * members' carrier and LACP, and tells the workers which member each flow takes.
 *
 *   bond.c       the type
 *   members.c    ports joining and leaving
 *   monitor.c    choosing the members to use
 *   control.c    sending LACPDUs and announcements
 *   bursts.c     the data path
 */
#ifndef VN_BOND_H
#define VN_BOND_H

#include <pthread.h>

#include "lacp.h"
#include "packet/either.h"
#include "packet/flow.h"
#include "port/port.h"
#include "sched/timer.h"

#define VN_BOND_PREFIX "bond:"
#define VN_MAX_BOND_MEMBERS 16
#define VN_BOND_BUCKETS 256
#define VN_NO_MEMBER VN_MAX_PORTS
#define VN_MANY_MEMBERS (VN_MAX_PORTS + 1)

/* As vn_parse_choice() numbers them. */
struct vn_bond_settings {
	uint64_t mode, lacp_rate;
	struct rte_ether_addr mac; /* or zeros */
};

#define VN_BOND_ACTIVE_BACKUP 2
#define VN_BOND_FAST_LACP 1

struct vn_bond_member {
	struct vn_port *port; /* NULL for a free place */
	struct vn_bond *bond;
	_Atomic bool collecting;
	bool distributing;
	bool had_carrier;
	bool looped;     /* its partner is this bond */
	uint64_t missed; /* by its port, when last asked */
	struct vn_lacp lacp;

	/* The last LACPDU and the last marker that a worker has received, by subtype. */
	pthread_mutex_t lock;
	uint8_t inbox[2][VN_LACPDU_LEN];
};

enum vn_bond_counter {
	VN_BOND_LACP_RECEIVED,
	VN_BOND_LACP_SENT,
	VN_BOND_FAILOVERS,
	VN_BOND_ANNOUNCED,
	VN_BOND_COUNTERS,
};

struct vn_bond {
	/* Ports' ids. The first is the one in all the buckets, or VN_MANY_MEMBERS. */
	_Atomic uint16_t only, buckets[VN_BOND_BUCKETS];
	_Atomic bool speaks_lacp;

	struct vn_port *port;
	struct vn_timer timer;
	uint32_t in_use, last_in_use; /* a bit for each member; the second is never none again */
	uint64_t announce_at;         /* or 0 */
	uint64_t quiet_until;         /* since a worker is stuck */
	_Atomic uint64_t counters[VN_BOND_COUNTERS];
	struct vn_group group;
	struct vn_bond_member members[VN_MAX_BOND_MEMBERS];
};

#define VN_FOREACH_MEMBER(member, bond)                                                            \
	for (struct vn_bond_member *member = (bond)->members;                                      \
	     member < (bond)->members + VN_MAX_BOND_MEMBERS; member++)                             \
		if (member->port)

/* NULL for a port that is not a bond. */
static inline struct vn_bond *
vn_bond_of(const struct vn_port *port)
{
	return port->type->traits.is_bond ? port->device : NULL;
}

static inline const struct vn_bond_settings *
vn_bond_settings(const struct vn_bond *bond)
{
	return bond->port->spec->settings;
}

/* members.c */

/* By port id. NULL for a port that is in no bond, or has no device. */
extern struct vn_bond_member *vn_bond_members[VN_MAX_PORTS];

/* Check the bonds and members among all of a program's ports. */
int vn_bonds_validate(const struct vn_specs *specs);

bool vn_bond_has(const struct vn_port_spec *bond, const struct vn_port_spec *member);

/* Have each started port be in the bond that its spec names. A new member is not used yet. */
void vn_bonds_gather(void);

/* Before a member's or a bond's device goes. No burst that starts after this chooses it. */
void vn_bond_leave(const struct vn_port *port);

/* For a program with no other use for the members: give a planned bond what they all can do. */
void vn_bond_fit(struct vn_port *port);

/* monitor.c */

/* The bond's timer does this. */
void vn_bond_monitor(struct vn_bond *bond);

/* Stop using a member, and tell its partner. */
void vn_bond_release(struct vn_bond_member *member);

/* A word or two, such as "active". */
const char *vn_bond_member_state(const struct vn_port *port);

/* The program's. It calls vn_bond_announce() for each address that is reached through the bond. */
extern void (*vn_bond_announcer)(struct vn_bond *bond);

/* control.c */

/* "vlan" is the tag, or 0 for none. The frames leave by the time that the announcer has returned.
 */
void vn_bond_announce(struct vn_bond *bond, const uint8_t mac[6], uint16_t vlan);
void vn_bond_flush_announcements(struct vn_bond *bond);

/* Returns whether the frame has gone. */
bool vn_bond_send_slow(struct vn_bond_member *member, const uint8_t frame[VN_LACPDU_LEN]);

/* bursts.c: for the workers. */

extern vn_counter_t vn_bond_inactive;

/* Take LACP's frames out of a member's burst, or all if it is not in use. The rest move up. */
unsigned int vn_bond_receive(struct vn_bond_member *member, struct vn_queue *rxq,
			     union vn_packet *packets, unsigned int count, bool in_place);

/* The id of the member that a frame takes, or VN_NO_MEMBER. */
static __rte_always_inline uint16_t
vn_bond_choose(const struct vn_bond *bond, union vn_packet packet, bool in_place)
{
	const uint8_t *head =
		in_place ? packet.frame->head : rte_pktmbuf_mtod(packet.mbuf, const uint8_t *);
	const uint32_t hash = in_place ? vn_flow_hash(head, packet.frame->data, packet.frame->len)
				       : vn_flow_hash(head, head, packet.mbuf->data_len);

	return atomic_load_explicit(&bond->buckets[hash % VN_BOND_BUCKETS], memory_order_relaxed);
}

/* A burst, on its way to being sorted by member. */
struct vn_bond_split {
	unsigned int count;
	struct rte_mbuf *mbufs[VN_MAX_BURST];
	uint16_t members[VN_MAX_BURST];
};

void vn_bond_split(struct vn_bond_split *split, const struct vn_bond *bond,
		   struct rte_mbuf *const *mbufs, unsigned int count);

/* While it has frames: move one member's to an empty buffer, and return that member's id. */
uint16_t vn_bond_split_next(struct vn_bond_split *split, struct vn_tx_buffer *buffer);

/* A transmit queue's "burst", outside a switch. What it does not take is moved to the end. */
uint16_t vn_bond_send(void *context, struct rte_mbuf **mbufs, uint16_t count);

#endif
