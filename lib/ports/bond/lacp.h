/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * One member's side of LACP (IEEE 802.1AX), always active. It does no I/O and reads no clock.
 * Choosing which members to use is the bond's business.
 */
#ifndef VN_LACP_H
#define VN_LACP_H

#include <stdbool.h>
#include <stdint.h>

#define VN_LACPDU_LEN 124
#define VN_SLOW_SUBTYPE 14 /* where a frame says which of these it is */
#define VN_SLOW_LACP 1
#define VN_SLOW_MARKER 2

enum {
	VN_LACP_ACTIVE = 1,
	VN_LACP_FAST = 2,
	VN_LACP_AGGREGATES = 4,
	VN_LACP_IN_SYNC = 8,
	VN_LACP_COLLECTING = 16,
	VN_LACP_DISTRIBUTING = 32,
	VN_LACP_DEFAULTED = 64,
	VN_LACP_EXPIRED = 128,
};

/* One end of a cable, as it lies in an LACPDU. */
struct vn_lacp_end {
	uint8_t system_priority[2], system[6], key[2];
	uint8_t port_priority[2], port[2];
	uint8_t state;
};

struct vn_lacp {
	struct vn_lacp_end actor, partner;
	uint64_t expires_at, periodic_at;
	uint64_t sent_at[3]; /* the oldest first */
	bool has_news;
};

/* When the member gets carrier. */
void vn_lacp_start(struct vn_lacp *lacp, const uint8_t system[6], uint16_t port, uint64_t now);

/* Ask the partner for an LACPDU each second, or each 30. */
void vn_lacp_set_fast(struct vn_lacp *lacp, bool fast, uint64_t now);

/* Returns false if the frame is no LACPDU. */
bool vn_lacp_receive(struct vn_lacp *lacp, const uint8_t frame[VN_LACPDU_LEN], uint64_t now);

/* The partner's LACPDUs may have been lost on this side, so give it its whole time again. */
void vn_lacp_excuse(struct vn_lacp *lacp, uint64_t now);

/* Let time pass. */
void vn_lacp_age(struct vn_lacp *lacp, uint64_t now);

static inline bool
vn_lacp_has_partner(const struct vn_lacp *lacp)
{
	return !(lacp->actor.state & VN_LACP_DEFAULTED);
}

/* Whether two members that have partners may be used together. */
bool vn_lacp_aggregate(const struct vn_lacp *a, const struct vn_lacp *b);

/* Set the actor's state by whether the bond would use the member, and by its partner's. */
void vn_lacp_select(struct vn_lacp *lacp, bool selected);

/* Whether to send now; the frame; and that it has gone. */
bool vn_lacp_is_due(const struct vn_lacp *lacp, uint64_t now);
void vn_lacp_write(const struct vn_lacp *lacp, const uint8_t source[6],
		   uint8_t frame[VN_LACPDU_LEN]);
void vn_lacp_sent(struct vn_lacp *lacp, uint64_t now);

/* Turn a marker into its response. Returns false if it needs none. */
bool vn_lacp_answer_marker(uint8_t frame[VN_LACPDU_LEN], const uint8_t source[6]);

#endif
