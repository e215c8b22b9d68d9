/* SPDX-License-Identifier: BSD-3-Clause */

#include "lacp.h"

#include <linux/if_ether.h>
#include <stddef.h>

#include "packet/bytes.h"
#include "util/clock.h"

#define FAST_PERIOD VN_SECOND
#define SLOW_PERIOD (30 * VN_SECOND)
#define MISSES 3
#define PRIORITY 0x8000

/* Each is a type, a length and a value. */
#define ACTOR_AT 16
#define PARTNER_AT 36
#define COLLECTOR_AT 56
#define MARKER_AT 16
#define END_TLV_LEN 20
#define COLLECTOR_TLV_LEN 16
#define MARKER_REQUEST 1
#define MARKER_RESPONSE 2

#define IN_USE (VN_LACP_IN_SYNC | VN_LACP_COLLECTING | VN_LACP_DISTRIBUTING)

static uint64_t
period_of(const struct vn_lacp_end *end)
{
	return end->state & VN_LACP_FAST ? FAST_PERIOD : SLOW_PERIOD;
}

static void
set_state(struct vn_lacp *lacp, uint8_t mask, uint8_t bits)
{
	lacp->has_news |= (lacp->actor.state & mask) != bits;
	lacp->actor.state = (lacp->actor.state & ~mask) | bits;
}

/* Until a partner is heard, it is called each second. */
static void
forget_partner(struct vn_lacp *lacp)
{
	lacp->partner = (struct vn_lacp_end){.state = VN_LACP_FAST};
	set_state(lacp, VN_LACP_DEFAULTED | VN_LACP_EXPIRED | IN_USE, VN_LACP_DEFAULTED);
}

void
vn_lacp_start(struct vn_lacp *lacp, const uint8_t system[6], uint16_t port, uint64_t now)
{
	*lacp = (struct vn_lacp){.actor.state = VN_LACP_ACTIVE | VN_LACP_AGGREGATES,
				 .periodic_at = now};
	vn_put16(lacp->actor.system_priority, PRIORITY);
	memcpy(lacp->actor.system, system, ETH_ALEN);
	vn_put16(lacp->actor.key, 1);
	vn_put16(lacp->actor.port_priority, PRIORITY);
	vn_put16(lacp->actor.port, port);
	forget_partner(lacp);
}

void
vn_lacp_excuse(struct vn_lacp *lacp, uint64_t now)
{
	if (!(lacp->actor.state & VN_LACP_EXPIRED))
		lacp->expires_at = now + MISSES * period_of(&lacp->actor);
}

void
vn_lacp_set_fast(struct vn_lacp *lacp, bool fast, uint64_t now)
{
	if (fast == !!(lacp->actor.state & VN_LACP_FAST))
		return;
	set_state(lacp, VN_LACP_FAST, fast ? VN_LACP_FAST : 0);
	vn_lacp_excuse(lacp, now);
}

static bool
is_same_port(const struct vn_lacp_end *a, const struct vn_lacp_end *b)
{
	return memcmp(a, b, offsetof(struct vn_lacp_end, state)) == 0 &&
	       !((a->state ^ b->state) & VN_LACP_AGGREGATES);
}

bool
vn_lacp_receive(struct vn_lacp *lacp, const uint8_t frame[VN_LACPDU_LEN], uint64_t now)
{
	const uint8_t told = VN_LACP_ACTIVE | VN_LACP_FAST | VN_LACP_IN_SYNC;
	struct vn_lacp_end sender, image; /* the second is this end, as the sender knows it */

	if (frame[VN_SLOW_SUBTYPE] != VN_SLOW_LACP || frame[ACTOR_AT + 1] != END_TLV_LEN ||
	    frame[PARTNER_AT + 1] != END_TLV_LEN)
		return false;
	memcpy(&sender, frame + ACTOR_AT + 2, sizeof(sender));
	memcpy(&image, frame + PARTNER_AT + 2, sizeof(image));

	const bool knows_us = is_same_port(&image, &lacp->actor);

	if (!is_same_port(&sender, &lacp->partner))
		set_state(lacp, IN_USE, 0);
	lacp->has_news |= !knows_us || ((image.state ^ lacp->actor.state) & told) ||
			  period_of(&sender) < period_of(&lacp->partner);
	lacp->partner = sender;
	if (!knows_us && (sender.state & VN_LACP_AGGREGATES))
		lacp->partner.state &= ~VN_LACP_IN_SYNC;
	set_state(lacp, VN_LACP_DEFAULTED | VN_LACP_EXPIRED, 0);
	vn_lacp_excuse(lacp, now);
	return true;
}

void
vn_lacp_age(struct vn_lacp *lacp, uint64_t now)
{
	if (!vn_lacp_has_partner(lacp) || now < lacp->expires_at)
		return;
	if (lacp->actor.state & VN_LACP_EXPIRED) {
		forget_partner(lacp);
		return;
	}
	set_state(lacp, VN_LACP_EXPIRED, VN_LACP_EXPIRED);
	lacp->partner.state = (lacp->partner.state & ~VN_LACP_IN_SYNC) | VN_LACP_FAST;
	lacp->expires_at = now + MISSES * FAST_PERIOD;
}

bool
vn_lacp_aggregate(const struct vn_lacp *a, const struct vn_lacp *b)
{
	return a == b ||
	       ((a->partner.state & b->partner.state & VN_LACP_AGGREGATES) &&
		memcmp(&a->partner, &b->partner, offsetof(struct vn_lacp_end, port_priority)) == 0);
}

void
vn_lacp_select(struct vn_lacp *lacp, bool selected)
{
	uint8_t bits = selected ? VN_LACP_IN_SYNC : 0;

	if (selected && (lacp->partner.state & VN_LACP_IN_SYNC))
		bits |= VN_LACP_COLLECTING |
			(lacp->partner.state & VN_LACP_COLLECTING ? VN_LACP_DISTRIBUTING : 0);
	set_state(lacp, IN_USE, bits);
}

/* The standard allows three in a second. */
bool
vn_lacp_is_due(const struct vn_lacp *lacp, uint64_t now)
{
	return (lacp->has_news || now >= lacp->periodic_at) &&
	       (lacp->sent_at[0] == 0 || now - lacp->sent_at[0] >= FAST_PERIOD);
}

static void
write_end(uint8_t *tlv, uint8_t type, const struct vn_lacp_end *end)
{
	tlv[0] = type;
	tlv[1] = END_TLV_LEN;
	memcpy(tlv + 2, end, sizeof(*end));
}

void
vn_lacp_write(const struct vn_lacp *lacp, const uint8_t source[6], uint8_t frame[VN_LACPDU_LEN])
{
	static const uint8_t start[VN_LACPDU_LEN] = {0x01,
						     0x80,
						     0xc2,
						     0,
						     0,
						     0x02,
						     [12] = ETH_P_SLOW >> 8,
						     ETH_P_SLOW & 0xff,
						     VN_SLOW_LACP,
						     1,
						     [COLLECTOR_AT] = 3,
						     COLLECTOR_TLV_LEN};

	memcpy(frame, start, sizeof(start));
	memcpy(frame + ETH_ALEN, source, ETH_ALEN);
	write_end(frame + ACTOR_AT, 1, &lacp->actor);
	write_end(frame + PARTNER_AT, 2, &lacp->partner);
}

void
vn_lacp_sent(struct vn_lacp *lacp, uint64_t now)
{
	memmove(lacp->sent_at, lacp->sent_at + 1, 2 * sizeof(now));
	lacp->sent_at[2] = now;
	lacp->periodic_at = now + period_of(&lacp->partner);
	lacp->has_news = false;
}

bool
vn_lacp_answer_marker(uint8_t frame[VN_LACPDU_LEN], const uint8_t source[6])
{
	if (frame[VN_SLOW_SUBTYPE] != VN_SLOW_MARKER || frame[MARKER_AT] != MARKER_REQUEST)
		return false;
	memcpy(frame + ETH_ALEN, source, ETH_ALEN);
	frame[MARKER_AT] = MARKER_RESPONSE;
	return true;
}
