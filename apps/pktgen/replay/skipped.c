/* SPDX-License-Identifier: BSD-3-Clause */
#include "skipped.h"

#define LARGEST_MTU (UINT16_MAX - RTE_ETHER_HDR_LEN)

VN_DROP_REASON(drop_replay_oversize, "replay_oversize");
VN_DROP_REASON(drop_replay_truncated, "replay_truncated");
VN_DROP_REASON(drop_replay_link_type, "replay_link_type");
VN_DROP_REASON(drop_replay_damaged, "replay_damaged");

void
skip_cut(struct skipped *skipped, struct vn_queue *txq)
{
	skipped->cut++;
	vn_count_drops(txq, drop_replay_truncated, 1);
}

void
skip_headless(struct skipped *skipped, struct vn_queue *txq)
{
	skipped->headless++;
	vn_count_drops(txq, drop_replay_truncated, 1);
}

void
skip_foreign(struct skipped *skipped, struct vn_queue *txq, uint32_t link_type)
{
	skipped->foreign++;
	skipped->foreign_type = link_type;
	vn_count_drops(txq, drop_replay_link_type, 1);
}

void
skip_damaged(struct skipped *skipped, struct vn_queue *txq)
{
	skipped->damaged++;
	vn_count_drops(txq, drop_replay_damaged, 1);
}

static uint32_t
largest_mtu(const struct vn_port *port)
{
	return RTE_MIN(vn_port_largest_mtu(port), (uint32_t)LARGEST_MTU);
}

void
skip_oversize(struct skipped *skipped, struct vn_queue *txq, uint32_t excess, bool is_tcp)
{
	const uint32_t mtu = txq->port->mtu + RTE_MIN(excess, (uint32_t)LARGEST_MTU);

	if (is_tcp) {
		skipped->large_tcp++;
		skipped->mtu_for_tcp = RTE_MAX(skipped->mtu_for_tcp, mtu);
	} else if (mtu <= largest_mtu(txq->port)) {
		skipped->large++;
		skipped->mtu = RTE_MAX(skipped->mtu, mtu);
	} else {
		skipped->too_large++;
	}
	vn_count_drops(txq, drop_replay_oversize, 1);
}

#define report(count, format, ...)                                                                 \
	((count) ? vn_log("%s: skipped %" PRIu64 " " format, name, count, ##__VA_ARGS__) : (void)0)

bool
skipped_report(const struct skipped *skipped, const char *name, const struct vn_port *port)
{
	char other_way[48] = "";

	if (skipped->mtu_for_tcp <= largest_mtu(port))
		snprintf(other_way, sizeof(other_way), ", or raise --mtu to %u",
			 skipped->mtu_for_tcp);
	report(skipped->large_tcp, "TCP frames over the MTU of %u; add --segment to cut them%s",
	       port->mtu, other_way);
	report(skipped->large, "frames over the MTU of %u; raise --mtu to %u to send them",
	       port->mtu, skipped->mtu);
	report(skipped->too_large,
	       "frames over the largest MTU that %s can have, %u, which cannot be cut either",
	       port->name, largest_mtu(port));
	report(skipped->cut, "frames that were not captured whole; add --pad to fill them up");
	report(skipped->headless, "frames that are shorter than an Ethernet header");
	report(skipped->foreign,
	       "frames that Ethernet cannot carry, such as of link type %u; 'tshark -r FILE -U IP "
	       "-w NEW' extracts any IP packets",
	       skipped->foreign_type);
	return skipped->large_tcp || skipped->large || skipped->too_large || skipped->cut ||
	       skipped->headless || skipped->foreign || skipped->damaged;
}
