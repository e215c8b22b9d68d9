/* SPDX-License-Identifier: BSD-3-Clause */

/* Passing an interface's changes to the handlers, and putting back those that they refuse. */
#include <unistd.h>

#include "interface.h"

#define ASK(kni, handler, value)                                                                   \
	((kni)->config.handlers.handler                                                            \
		 ? (kni)->config.handlers.handler((kni)->config.context, value)                    \
		 : 0)

/* Returns 0, or -ENODEV if the interface is gone. Leave again either way. */
static int
visit(struct vn_kni *kni, char name[IFNAMSIZ])
{
	int namespace = kni->backend->locate(&kni->device, name), ret;

	if (namespace < 0)
		return namespace;
	ret = vn_netlink_visit(&kni->netlink, namespace);
	close(namespace);
	return ret;
}

/* Returns whether the interface is as it was before. */
static bool
put_back(struct vn_kni *kni, const char *name, const char *what, int refusal,
	 struct vn_link_change change)
{
	int ret = vn_link_change(&kni->netlink, name, &change);

	if (ret == 0)
		VN_KNI_LOG(WARNING, name, "the port refused %s (%s), so it is put back", what,
			   strerror(-refusal));
	else
		VN_KNI_LOG(
			WARNING, name,
			"the port refused %s (%s), and it cannot be put back (%s): undo it by hand",
			what, strerror(-refusal), strerror(-ret));
	return ret == 0;
}

static void
follow_up(struct vn_kni *kni, struct vn_kni_state *now)
{
	const struct vn_kni_state *was = &kni->state;
	const int ret = now->up == was->up ? 0 : ASK(kni, set_up, now->up);

	if (ret < 0 &&
	    put_back(kni, now->name, now->up ? "to go up" : "to go down", ret,
		     (struct vn_link_change){.flags = was->up ? IFF_UP : 0, .flags_mask = IFF_UP}))
		now->up = was->up;
}

/* Some ports take a change only while down. */
static void
follow_settings(struct vn_kni *kni, struct vn_kni_state *now)
{
	const struct vn_kni_state *was = &kni->state;
	char what[64];
	int ret;

	if (!now->up)
		follow_up(kni, now);

	ret = now->mtu == was->mtu ? 0 : ASK(kni, set_mtu, now->mtu);
	snprintf(what, sizeof(what), "MTU %u", now->mtu);
	if (ret < 0 &&
	    put_back(kni, now->name, what, ret, (struct vn_link_change){.mtu = was->mtu}))
		now->mtu = was->mtu;

	ret = rte_is_same_ether_addr(&now->mac, &was->mac) ? 0 : ASK(kni, set_mac, &now->mac);
	if (ret < 0 && put_back(kni, now->name, "the new MAC address", ret,
				(struct vn_link_change){.mac = &was->mac}))
		now->mac = was->mac;

	if (now->up)
		follow_up(kni, now);
}

static bool
same_macs(const struct vn_kni_macs *a, const struct vn_kni_macs *b)
{
	return a->count == b->count && memcmp(a->mac, b->mac, a->count * sizeof(a->mac[0])) == 0;
}

static void
follow_mode(struct vn_kni *kni, struct vn_kni_state *now, unsigned int flag, bool wanted)
{
	const bool promiscuous = flag == IFF_PROMISC;
	const char *what = promiscuous ? "promiscuous mode" : "all-multicast mode";
	struct vn_kni_mode *mode = promiscuous ? &kni->promiscuous : &kni->all_multicast;
	const bool by_hand = (now->flags ^ kni->state.flags) & flag;
	int ret;

	if (wanted == mode->granted || (wanted == mode->asked && !by_hand)) {
		mode->asked = wanted;
		return;
	}
	ret = promiscuous ? ASK(kni, set_promiscuous, wanted) : ASK(kni, set_all_multicast, wanted);
	mode->asked = wanted;
	if (ret >= 0)
		mode->granted = wanted;
	else if (!by_hand)
		VN_KNI_LOG(WARNING, now->name, "the port refused to %s %s (%s)",
			   wanted ? "enter" : "leave", what, strerror(-ret));
	else if (put_back(kni, now->name, what, ret,
			  (struct vn_link_change){.flags = kni->state.flags & flag,
						  .flags_mask = flag}))
		now->flags ^= flag;
}

static void
follow_filters(struct vn_kni *kni, struct vn_kni_state *now)
{
	if (!same_macs(&now->unicast, &kni->state.unicast))
		kni->unicast_refused = ASK(kni, set_unicast, &now->unicast) < 0;
	if (!same_macs(&now->multicast, &kni->state.multicast))
		kni->multicast_refused = ASK(kni, set_multicast, &now->multicast) < 0;
	follow_mode(kni, now, IFF_PROMISC, now->promiscuous || kni->unicast_refused);
	follow_mode(kni, now, IFF_ALLMULTI,
		    now->all_multicast || now->multicast_unknown || kni->multicast_refused);
}

static void
follow(struct vn_kni *kni, struct vn_kni_state *now)
{
	follow_settings(kni, now);
	follow_filters(kni, now);
	if (kni->mbps != kni->mbps_shown &&
	    vn_link_show_speed(&kni->netlink, now->name, kni->mbps) == 0)
		kni->mbps_shown = kni->mbps;
	if (!kni->backend->set_carrier && now->up && now->carrier != kni->carrier)
		vn_link_change(&kni->netlink, now->name,
			       &(struct vn_link_change){.carrier = &kni->carrier});
	kni->state = *now;
	kni->overflow = now->tx_dropped;
	kni->device.up = now->up;
	if (kni->punt)
		vn_punt_follow(kni->punt, now);
}

static void
forget(struct vn_kni *kni)
{
	VN_KNI_LOG(WARNING, kni->state.name, "the interface has been deleted");
	/* Nothing is left to raise it with. */
	if (kni->state.mtu < kni->config.mtu)
		(void)ASK(kni, set_mtu, kni->config.mtu);
	kni->device.gone = true;
	kni->device.up = false;
	if (kni->punt)
		vn_punt_follow(kni->punt, NULL);
}

int
vn_kni_sync(struct vn_kni *kni)
{
	struct vn_kni_state now = {0};
	int ret;

	vn_netlink_clear_events(&kni->netlink);
	if (kni->device.gone)
		return -ENODEV;
	ret = visit(kni, now.name);
	if (ret == -ENODEV)
		forget(kni);
	if (ret == 0)
		ret = vn_link_read(&kni->netlink, &now, kni->punt != NULL);
	if (ret == 0)
		follow(kni, &now);
	vn_netlink_leave(&kni->netlink);

	/* These two mean that it was renamed, moved or changed meanwhile. */
	if (ret < 0 && ret != -ENODEV && ret != -EAGAIN && !kni->warned) {
		VN_KNI_LOG(WARNING, kni->state.name, "cannot read its settings: %s",
			   ret == -EXDEV ? "it has left this namespace" : strerror(-ret));
		kni->warned = true;
	}
	return kni->device.gone ? -ENODEV : 0;
}

static int
set_carrier(const struct vn_kni *kni, bool on)
{
	return kni->backend->set_carrier ? kni->backend->set_carrier(&kni->device, on) : 0;
}

static int
change(struct vn_kni *kni, struct vn_link_change wanted)
{
	char name[IFNAMSIZ];
	const int ret = visit(kni, name) ?: vn_link_change(&kni->netlink, name, &wanted);

	vn_netlink_leave(&kni->netlink);
	return ret;
}

void
vn_kni_sync_end(struct vn_kni *kni)
{
	change(kni, (struct vn_link_change){.flags_mask = IFF_UP});
}

int
vn_kni_set_mac(struct vn_kni *kni, const struct rte_ether_addr *mac)
{
	return change(kni, (struct vn_link_change){.mac = mac});
}

int
vn_kni_sync_start(struct vn_kni *kni, struct vn_kni_error *error)
{
	const struct vn_link_change settings = {.mtu = kni->config.mtu,
						.mac = &kni->config.mac,
						.queue_length = VN_KNI_QUEUE_LENGTH};
	int ret = set_carrier(kni, false);

	if (ret == 0)
		ret = visit(kni, kni->state.name);
	if (ret == 0)
		ret = vn_link_change(&kni->netlink, kni->state.name, &settings);
	if (ret == 0)
		vn_link_show_speed(&kni->netlink, kni->state.name, 0);
	vn_netlink_leave(&kni->netlink);
	if (ret < 0)
		return vn_kni_fail(error, ret, "cannot give it MTU %u and its MAC address: %s",
				   kni->config.mtu, strerror(-ret));
	kni->state.mtu = kni->config.mtu;
	kni->state.mac = kni->config.mac;
	return 0;
}

int
vn_kni_event_fd(const struct vn_kni *kni)
{
	return vn_netlink_event_fd(&kni->netlink);
}

int
vn_kni_set_link(struct vn_kni *kni, bool up, uint32_t mbps)
{
	int ret = up == kni->carrier ? 0 : set_carrier(kni, up);

	if (ret == 0)
		kni->carrier = up;
	kni->mbps = up ? mbps : 0;
	return ret;
}
