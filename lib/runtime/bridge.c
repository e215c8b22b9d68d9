/* SPDX-License-Identifier: BSD-3-Clause */
#include "bridge.h"

/* What one burst from the kernel can need beyond an mbuf for each frame. */
#define CHAIN_MBUFS 66

bool
vn_parse_bridge_backend(struct vn_value *value)
{
	struct vn_kni_error error;

	if (vn_kni_check_backend(value->text, &error) < 0)
		return vn_reject(value, "%s", error.text);
	return vn_parse_text(value);
}

bool
vn_parse_bridge_name(struct vn_value *value)
{
	struct vn_bridge_names *names = value->field;
	struct vn_kni_error error;

	if (vn_kni_check_name(value->text, &error) < 0)
		return vn_reject(value, "%s", error.text);
	if (names->count == VN_MAX_PORTS)
		return vn_reject(value, "too many names: give one for each port");
	snprintf(names->name[names->count++], IFNAMSIZ, "%s", value->text);
	return true;
}

void
vn_bridge_check(struct vn_runtime *rt, const struct vn_bridge_options *options)
{
	rt->physical_addresses = options->backend && strcasecmp(options->backend, "kni") == 0;
	rt->large_heap = options->backend && strcasecmp(options->backend, "vhost") == 0;
}

static int
choose_name(struct vn_bridge *bridge, int number)
{
	const struct vn_bridge_names *names = &bridge->options->names;
	const struct vn_runtime *rt = bridge->rt;
	const bool host = bridge->port->kind == VN_PORT_HOST;
	const size_t index = host ? 0 : bridge->port - rt->ports;
	int len;

	if (names->count > rt->port_count)
		return vn_bad_input(
			"%u interface names for %u ports: give one --name or --kni-name for each port",
			names->count, rt->port_count);
	if (index < names->count)
		len = snprintf(bridge->name, IFNAMSIZ, number > 0 ? "%s_%d" : "%s",
			       names->name[index], number);
	else
		len = snprintf(bridge->name, IFNAMSIZ, number >= 0 ? "vEth%u_%d" : "vEth%u",
			       host ? 0 : bridge->port->number, number);
	if (len >= IFNAMSIZ)
		return vn_bad_input("'%s' leaves no room for _%d: use a shorter name",
				    names->name[index], number);
	VN_FOREACH_PORT (port, rt)
		for (const struct vn_bridge *other = port->bridge; other; other = other->next)
			if (strcmp(other->name, bridge->name) == 0)
				return vn_bad_input(
					"two interfaces would be '%s': give each its own name",
					bridge->name);
	return 0;
}

int
vn_bridge_plan(struct vn_runtime *rt, struct vn_port *port, const struct vn_bridge_options *options,
	       int number)
{
	static struct vn_bridge bridges[VN_MAX_CHORES];
	static unsigned int count;
	struct vn_bridge *bridge = &bridges[count], **last = &port->bridge;

	if (count++ == RTE_DIM(bridges))
		return vn_bad_input("too many kernel interfaces: use at most %zu",
				    RTE_DIM(bridges));
	*bridge = (struct vn_bridge){.rt = rt, .port = port, .options = options};
	if (choose_name(bridge, number) < 0)
		return -EINVAL;
	while (*last)
		last = &(*last)->next;
	*last = bridge;
	port->add_drops = vn_bridge_add_drops;
	if (options->punt)
		port->extra_mbufs += vn_punt_mbufs(options->punt);
	else
		port->extra_mbufs += port->queues * (rt->settings.burst + CHAIN_MBUFS);
	return 0;
}

int
vn_bridge_plan_host(struct vn_runtime *rt, const struct vn_bridge_options *options)
{
	const uint32_t mtu = rt->settings.mtu ? rt->settings.mtu : RTE_ETHER_MTU;
	struct vn_port *port = vn_port_new(rt);

	if (!port)
		return -EINVAL;
	port->kind = VN_PORT_HOST;
	port->queues = RTE_MIN(rte_lcore_count(), (unsigned int)VN_MAX_QUEUES);
	port->max_mtu = mtu;
	port->room = vn_room_for(mtu);
	vn_port_init_queues(rt, port);
	vn_port_set_mtu(port, mtu);
	vn_port_publish(rt, port);
	if (vn_bridge_plan(rt, port, options, -1) < 0)
		return -EINVAL;
	snprintf(port->name, sizeof(port->name), "%s", port->bridge->name);
	return 0;
}

static void
sync_interface(struct vn_chore *chore)
{
	const struct vn_bridge *bridge = container_of(chore, struct vn_bridge, chore);
	struct vn_port *port = bridge->port;
	const bool host = port->kind == VN_PORT_HOST;

	vn_kni_set_link(bridge->kni, host || port->link_up,
			vn_port_can_have_speed(port) ? port->link_mbps : 0);
	vn_kni_sync(bridge->kni);
	if (host)
		port->link_up = vn_kni_is_up(bridge->kni);
}

static void
stop_relay(struct vn_bridge *bridge)
{
	if (!bridge->relaying)
		return;
	bridge->relaying = false;
	vn_punt_stop(bridge->punt);
	pthread_join(bridge->relay, NULL);
}

static void
close_interface(struct vn_chore *chore)
{
	struct vn_bridge *bridge = container_of(chore, struct vn_bridge, chore);

	stop_relay(bridge);
	vn_punt_free(bridge->punt);
	vn_kni_close(bridge->kni);
}

static bool
hears_a_kernel(const struct vn_bridge *bridge)
{
	VN_FOREACH_PORT (port, bridge->rt)
		if (port->kind == VN_PORT_KERNEL &&
		    (port == bridge->port || bridge->port->kind == VN_PORT_HOST))
			return true;
	return false;
}

static int
open_interface(struct vn_bridge *bridge)
{
	const struct vn_bridge_options *options = bridge->options;
	const struct vn_port *port = bridge->port;
	struct vn_kni_config config = {
		.name = bridge->name,
		.backend = options->backend,
		.queues = options->punt ? 1 : port->queues,
		.mac = port->mac,
		.mtu = port->mtu,
		.pool = port->pool,
		.tx_offloads = port->conf.txmode.offloads,
		.unmarked_offloads = hears_a_kernel(bridge),
		.context = bridge,
		.thread_cpus = &bridge->rt->control.cpus,
	};
	struct rte_eth_dev_info info;
	struct vn_kni_error error;
	struct vn_kni *kni;
	int ret;

	if (port->kind != VN_PORT_HOST && rte_eth_dev_info_get(port->id, &info) == 0)
		config.max_segments = info.tx_desc_lim.nb_seg_max;
	if (!rte_is_valid_assigned_ether_addr(&config.mac))
		rte_eth_random_addr(config.mac.addr_bytes);
	if (bridge == port->bridge)
		config.handlers = vn_bridge_handlers;
	ret = vn_kni_open(&kni, &config, &error);
	if (ret < 0) {
		vn_log("%s: %s", bridge->name, error.text);
		return ret == -EEXIST || ret == -EINVAL ? -EINVAL : -EIO;
	}
	bridge->kni = kni;
	bridge->chore = (struct vn_chore){vn_kni_event_fd(kni), sync_interface, close_interface};
	vn_control_add(&bridge->rt->control, &bridge->chore);
	if (port->kind != VN_PORT_HOST)
		vn_log("%s is the interface of port %u (%s)", bridge->name, port->number,
		       port->name);
	return 0;
}

static int
start_relay(struct vn_bridge *bridge)
{
	int ret;

	bridge->punt =
		vn_punt_create(bridge->kni, bridge->options->punt, bridge->options->punt_by_ip);
	if (!bridge->punt)
		return vn_failure("%s: cannot set up punting: %m", bridge->name);
	ret = vn_thread_start(bridge->rt, &bridge->relay, "vecnet-relay", vn_punt_relay,
			      bridge->punt);
	bridge->relaying = ret == 0;
	return ret;
}

int
vn_bridges_open(struct vn_runtime *rt)
{
	int ret = 0;

	VN_FOREACH_PORT (port, rt) {
		for (struct vn_bridge *bridge = port->bridge; ret == 0 && bridge;
		     bridge = bridge->next) {
			ret = open_interface(bridge);
			if (ret == 0 && bridge->options->punt)
				ret = start_relay(bridge);
		}
		if (ret == 0 && port->bridge)
			vn_bridge_add_counters(rt, port);
	}
	return ret;
}

int
vn_bridges_finish(struct vn_runtime *rt)
{
	VN_FOREACH_PORT (port, rt)
		if (port->bridge)
			stop_relay(port->bridge);
	return 0;
}
