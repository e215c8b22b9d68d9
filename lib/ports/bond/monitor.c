/* SPDX-License-Identifier: BSD-3-Clause */

#include "bond.h"

/* The far switch may not forward on the new member at once. */
#define SECOND_ANNOUNCEMENT VN_SECOND

void (*vn_bond_announcer)(struct vn_bond *bond);

static unsigned int
place_of(const struct vn_bond_member *member)
{
	return member - member->bond->members;
}

/* Each bucket ranks the members in its own order, so only a lost member's flows ever move. */
static uint16_t
member_for(struct vn_bond *bond, unsigned int bucket)
{
	uint16_t chosen = VN_NO_MEMBER;
	uint64_t best = 0;

	VN_FOREACH_MEMBER(member, bond)
	{
		uint64_t rank =
			(bucket * VN_MAX_BOND_MEMBERS + place_of(member) + 1) * 0x9e3779b97f4a7c15;

		rank = (rank ^ rank >> 32) * 0xd6e8feb86659fd93 | 1;

		/* Neighbouring buckets start with neighbouring members, which shares flows evenly.
		 */
		if (bucket % (32 - __builtin_clz(bond->last_in_use | 1)) == place_of(member))
			rank = UINT64_MAX;
		if (member->distributing && rank > best) {
			best = rank;
			chosen = member->port->id;
		}
	}
	return chosen;
}

static void
publish(struct vn_bond *bond)
{
	uint32_t in_use = 0, mbps = 0;

	VN_FOREACH_MEMBER(member, bond)
	{
		in_use |= (uint32_t)member->distributing << place_of(member);
		mbps += member->distributing ? member->port->mbps : 0;
	}
	bond->port->mbps = mbps;
	if (in_use == bond->in_use)
		return;

	/* The far side knows one aggregate as one port, and has then learned nothing amiss. */
	if (in_use && bond->last_in_use && !(in_use & bond->last_in_use)) {
		bond->counters[VN_BOND_FAILOVERS]++;
		bond->announce_at = 1;
	}
	bond->in_use = in_use;
	bond->last_in_use = in_use ?: bond->last_in_use;
	for (unsigned int bucket = 0; bucket < VN_BOND_BUCKETS; bucket++)
		bond->buckets[bucket] = member_for(bond, bucket);
	bond->only = __builtin_popcount(in_use) > 1 ? VN_MANY_MEMBERS : bond->buckets[0];
	bond->port->carrier = in_use != 0;
}

static void
use(struct vn_bond_member *member, bool collecting, bool distributing)
{
	member->collecting = collecting;
	if (distributing != member->distributing)
		vn_log("%s %s %s", member->bond->port->title,
		       distributing ? "now sends on" : "no longer sends on", member->port->title);
	member->distributing = distributing;
}

static void
send_lacpdu(struct vn_bond_member *member, uint64_t now)
{
	uint8_t frame[VN_LACPDU_LEN];

	vn_lacp_write(&member->lacp, member->port->mac.addr_bytes, frame);
	if (vn_bond_send_slow(member, frame))
		vn_lacp_sent(&member->lacp, now);
}

/* A partner that still has carrier would otherwise go on sending for three of its periods. */
static void
withdraw(struct vn_bond_member *member)
{
	const bool in_sync = member->lacp.actor.state & VN_LACP_IN_SYNC;

	vn_lacp_select(&member->lacp, false);
	if (in_sync)
		send_lacpdu(member, vn_now());
	use(member, false, false);
}

void
vn_bond_release(struct vn_bond_member *member)
{
	withdraw(member);
	publish(member->bond);
}

static void
follow_carrier(struct vn_bond_member *member, uint64_t now)
{
	struct vn_port *port = member->port;

	vn_port_poll_carrier(port);
	if (member->had_carrier && !port->carrier)
		withdraw(member);
	if (!member->had_carrier && port->carrier)
		vn_lacp_start(&member->lacp, member->bond->port->mac.addr_bytes, port->number + 1,
			      now);
	member->had_carrier = port->carrier;
}

/* The active member stays so for as long as it has carrier. */
static void
choose_active(struct vn_bond *bond)
{
	const struct vn_bond_member *active = NULL;

	VN_FOREACH_MEMBER(member, bond)
	if (member->had_carrier && !bond->port->disabled &&
	    (!active || (member->distributing && !active->distributing)))
		active = member;
	VN_FOREACH_MEMBER(member, bond)
	use(member, member == active, member == active);
}

/* The system's address alone would not do, since two programs on one host may share the default. */
static bool
is_own(struct vn_bond *bond, const struct vn_lacp *lacp, const uint8_t frame[VN_LACPDU_LEN])
{
	bool from_member = false;

	VN_FOREACH_MEMBER(member, bond)
	from_member |= memcmp(frame + ETH_ALEN, &member->port->mac, ETH_ALEN) == 0;
	return from_member && memcmp(lacp->partner.system, lacp->actor.system, ETH_ALEN) == 0;
}

static void
hear_partner(struct vn_bond_member *member, uint64_t now)
{
	const uint64_t missed = vn_port_counter(member->port, vn_rx_missed);
	uint8_t inbox[2][VN_LACPDU_LEN];

	pthread_mutex_lock(&member->lock);
	memcpy(inbox, member->inbox, sizeof(inbox));
	memset(member->inbox, 0, sizeof(inbox));
	pthread_mutex_unlock(&member->lock);
	vn_lacp_set_fast(&member->lacp,
			 vn_bond_settings(member->bond)->lacp_rate == VN_BOND_FAST_LACP, now);
	if (vn_lacp_receive(&member->lacp, inbox[VN_SLOW_LACP - 1], now)) {
		const bool looped = is_own(member->bond, &member->lacp, inbox[VN_SLOW_LACP - 1]);

		if (looped && !member->looped)
			vn_log("%s leads back to %s, so it is not used: check its cable",
			       member->port->title, member->bond->port->title);
		member->looped = looped;
	}
	if (vn_lacp_answer_marker(inbox[VN_SLOW_MARKER - 1], member->port->mac.addr_bytes))
		vn_bond_send_slow(member, inbox[VN_SLOW_MARKER - 1]);

	/* A receive ring that overflows loses LACPDUs with the rest. */
	if (missed != member->missed)
		vn_lacp_excuse(&member->lacp, now);
	member->missed = missed;
	vn_lacp_age(&member->lacp, now);
}

static bool
can_join(const struct vn_bond_member *member, const struct vn_bond_member *leader)
{
	return leader && member->had_carrier && vn_lacp_has_partner(&member->lacp) &&
	       !member->looped && vn_lacp_aggregate(&member->lacp, &leader->lacp);
}

/* One member of the aggregate to use: that which is in use, or else the largest. */
static const struct vn_bond_member *
choose_aggregate(struct vn_bond *bond)
{
	const struct vn_bond_member *chosen = NULL;
	unsigned int best = 0;

	VN_FOREACH_MEMBER(leader, bond)
	{
		unsigned int score = 0;

		VN_FOREACH_MEMBER(member, bond)
		if (can_join(leader, leader) && can_join(member, leader))
			score += member->distributing ? 4 * VN_MAX_BOND_MEMBERS
				 : member->lacp.actor.state & VN_LACP_EXPIRED ? 1
									      : 2;
		if (score > best) {
			best = score;
			chosen = leader;
		}
	}
	return bond->port->disabled ? NULL : chosen;
}

static void
run_lacp(struct vn_bond *bond, uint64_t now)
{
	const struct vn_bond_member *leader;

	VN_FOREACH_MEMBER(member, bond)
	if (member->had_carrier)
		hear_partner(member, now);
	leader = choose_aggregate(bond);

	/* A partner may send as soon as it hears that this end is in sync. */
	VN_FOREACH_MEMBER(member, bond)
	{
		vn_lacp_select(&member->lacp, can_join(member, leader));
		use(member, member->lacp.actor.state & VN_LACP_IN_SYNC,
		    member->lacp.actor.state & VN_LACP_DISTRIBUTING);
		if (member->had_carrier && vn_lacp_is_due(&member->lacp, now))
			send_lacpdu(member, now);
	}
}

static void
announce(struct vn_bond *bond, uint64_t now)
{
	if (bond->announce_at == 0 || now < bond->announce_at || !bond->in_use)
		return;
	bond->announce_at = bond->announce_at == 1 ? now + SECOND_ANNOUNCEMENT : 0;
	vn_bond_announcer(bond);
	vn_bond_flush_announcements(bond);
}

void
vn_bond_monitor(struct vn_bond *bond)
{
	const bool lacp = vn_bond_settings(bond)->mode != VN_BOND_ACTIVE_BACKUP;
	const uint64_t now = vn_now();

	VN_FOREACH_MEMBER(member, bond)
	{
		if (lacp != bond->speaks_lacp) {
			withdraw(member);
			member->had_carrier = false;
		}
		follow_carrier(member, now);
	}
	bond->speaks_lacp = lacp;
	if (lacp)
		run_lacp(bond, now);
	else
		choose_active(bond);
	publish(bond);
	announce(bond, now);
}
