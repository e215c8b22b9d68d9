/* SPDX-License-Identifier: BSD-3-Clause */

/* Every frame is delivered, or one of these counters says why not. docs/counters.md defines them.
 */
#ifndef VN_COUNTERS_H
#define VN_COUNTERS_H

#include "common/count.h"

enum vn_counter {
	VN_RX_PACKETS,
	VN_RX_BYTES,
	VN_TX_PACKETS,
	VN_TX_BYTES,

	VN_FIRST_DROP,
	VN_RX_MISSED = VN_FIRST_DROP,
	VN_RX_ERRORS,
	VN_RX_OVERSIZE,
	VN_RX_FILTERED,
	VN_RX_ABANDONED,
	VN_TX_FULL,
	VN_TX_LINK_DOWN,
	VN_TX_OVERSIZE,
	VN_TX_ERRORS,
	VN_TX_UNREAD,
	VN_PAST_COUNT,
	VN_REPLAY_OVERSIZE,
	VN_REPLAY_TRUNCATED,
	VN_REPLAY_LINK_TYPE,
	VN_REPLAY_DAMAGED,
	VN_PUNT_LIMITED,
	VN_PUNT_FULL,
	VN_KNI_DOWN,
	VN_KNI_ERRORS,
	VN_KNI_OVERFLOW,
	VN_COUNTERS,
};

extern const char *const vn_counter_names[VN_COUNTERS];

#endif
