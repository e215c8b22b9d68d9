/* SPDX-License-Identifier: BSD-3-Clause */
#include "netdev.h"

#include "sched/control.h"
#include "util/default_mac.h"

/* What one burst from the kernel can need beyond an mbuf for each frame. */
#define CHAIN_MBUFS 66

struct vn_netdev *vn_netdevs[VN_MAX_PORTS];
static unsigned int count;

bool
vn_parse_netdev_backend(struct vn_value *value)
{
	struct vn_kni_error error;

	if (vn_kni_check_backend(value->text, &error) < 0)
		return vn_reject(value, "%s", error.text);
	return vn_parse_text(value);
}

bool
vn_parse_netdev_name(struct vn_value *value)
{
	struct vn_netdev_names *names = value->field;
	struct vn_kni_error error;

	if (vn_kni_check_name(value->text, &error) < 0)
		return vn_reject(value, "%s", error.text);
	if (names->count == RTE_DIM(names->name))
		return vn_reject(value, "too many names: give one for each port");
	snprintf(names->name[names->count++], IFNAMSIZ, "%s", value->text);
	return value->adds = true;
}

bool
vn_netdev_needs_physical_addresses(const struct vn_netdev_options *options)
{
	return options->backend && strcasecmp(options->backend, "kni") == 0;
}

bool
vn_netdev_needs_large_heap(const struct vn_netdev_options *options)
{
	return options->backend && strcasecmp(options->backend, "vhost") == 0;
}

static int
choose_name(struct vn_netdev *netdev, int suffix)
{
	static const char keys[] = "name kni-name";
	const struct vn_netdev_names *names = &netdev->options->names;
	/* A port that is only an interface is the program's only one. */
	const bool alone = netdev->port->type->traits.local;
	size_t index = 0, all = 0;
	int len;

	/* A bond's members have none. */
	VN_FOREACH_PORT (port) {
		all += !port->spec->bond;
		index += !port->spec->bond && !alone && port->id < netdev->port->id;
	}
	if (names->count > all)
		return vn_bad_option(
			keys,
			"%u interface names for %zu ports: give one --name or --kni-name for each port",
			names->count, all);
	if (index < names->count)
		len = snprintf(netdev->name, IFNAMSIZ, suffix > 0 ? "%s_%d" : "%s",
			       names->name[index], suffix);
	else
		len = snprintf(netdev->name, IFNAMSIZ, suffix >= 0 ? "vEth%u_%d" : "vEth%u",
			       alone ? 0 : netdev->port->number, suffix);
	if (len >= IFNAMSIZ)
		return vn_bad_option(keys, "'%s' leaves no room for _%d: use a shorter name",
				     names->name[index], suffix);
	VN_FOREACH_PORT (port)
		VN_FOREACH_NETDEV (other, port)
			if (strcmp(other->name, netdev->name) == 0)
				return vn_bad_option(
					keys,
					"two interfaces would be '%s': give each its own name",
					netdev->name);
	return 0;
}

int
vn_netdev_add(struct vn_port *port, const struct vn_netdev_options *options, int suffix)
{
	struct vn_netdev *netdev, **last = &vn_netdevs[port->id];
	int ret;

	if (count == VN_MAX_NETDEVS)
		return vn_fail(VN_FULL, NULL, "", "too many kernel interfaces: use at most %d",
			       VN_MAX_NETDEVS);
	netdev = malloc(sizeof(*netdev));
	if (!netdev)
		return vn_no_memory();
	*netdev = (struct vn_netdev){.port = port, .options = options};
	ret = choose_name(netdev, suffix);
	if (ret < 0) {
		free(netdev);
		return ret;
	}
	while (*last)
		last = &(*last)->next;
	*last = netdev;
	count++;
	port->follows_interface = true;
	port->detach = vn_netdev_remove;
	port->extra_mbufs += options->punt ? vn_punt_mbufs(options->punt)
					   : port->queues * (vn_port_policy.burst + CHAIN_MBUFS);
	return 0;
}

/* A port that is only an interface has carrier while that is up. Any other gives it its own. */
static void
synchronise(struct vn_timer *timer)
{
	const struct vn_netdev *netdev = container_of(timer, struct vn_netdev, timer);
	struct vn_port *port = netdev->port;
	const bool alone = port->type->traits.local;

	/* An interface that has just been set up sends at once, and the kernel drops that without
	 * carrier. */
	if (timer->woken)
		vn_port_poll(port);
	vn_kni_set_link(netdev->kni, alone ? !port->disabled : port->carrier,
			port->limits.has_speed ? port->mbps : 0);
	vn_kni_sync(netdev->kni);
	if (alone)
		port->carrier = vn_kni_is_up(netdev->kni) && !port->disabled;
}

static int
create(struct vn_netdev *netdev)
{
	const struct vn_netdev_options *options = netdev->options;
	const struct vn_port *port = netdev->port;
	struct vn_kni_config config = {
		.name = netdev->name,
		.backend = options->backend,
		.queues = options->punt ? 1 : port->queues,
		.mac = port->mac,
		.mtu = port->mtu,
		.pool = port->pool,
		.tx_offloads = port->tx_offloads,
		.max_segments = port->limits.segments,
		.context = netdev,
		.thread_cpus = &vn_control_cpus,
	};
	struct vn_kni_error error;
	int ret;

	if (!rte_is_valid_assigned_ether_addr(&config.mac))
		vn_default_interface_mac(config.mac.addr_bytes, netdev->name, options->owner);
	if (netdev == vn_netdevs[port->id])
		config.handlers = vn_netdev_handlers;
	ret = vn_kni_open(&netdev->kni, &config, &error);
	if (ret < 0) {
		const enum vn_error_code code = ret == -EEXIST   ? VN_EXISTS
						: ret == -EINVAL ? VN_INVALID
								 : VN_FAILED;

		netdev->kni = NULL;
		return vn_fail(code, NULL, "", "%s: %s", netdev->name, error.text);
	}
	netdev->timer = (struct vn_timer){
		.run = synchronise, .period = VN_TICK, .fd = vn_kni_event_fd(netdev->kni)};
	vn_timer_add(&netdev->timer);
	synchronise(&netdev->timer);
	if (!port->type->traits.local)
		vn_log("%s is the interface of port %u (%s)", netdev->name, port->number,
		       port->title);
	return 0;
}

static int
start_relay(struct vn_netdev *netdev)
{
	int ret;

	netdev->punt =
		vn_punt_create(netdev->kni, netdev->options->punt, netdev->options->punt_by_ip);
	if (!netdev->punt)
		return vn_failure("%s: cannot set up punting: %m", netdev->name);
	ret = vn_thread_start(&netdev->relay, "vecnet-relay", vn_punt_relay, netdev->punt);
	netdev->relaying = ret == 0;
	return ret;
}

int
vn_netdev_open(const struct vn_port *port)
{
	struct vn_netdev *first = vn_netdevs[port->id];

	if (!first || first->kni)
		return 0;
	VN_FOREACH_NETDEV (netdev, port) {
		const int ret = create(netdev) ?: netdev->options->punt ? start_relay(netdev) : 0;

		if (ret < 0)
			return ret;
	}
	vn_netdev_add_counters(first);
	return 0;
}

int
vn_netdevs_open(void)
{
	int ret = 0;

	VN_FOREACH_PORT (port)
		ret = ret ?: vn_netdev_open(port);
	return ret;
}

static void
stop_relay(struct vn_netdev *netdev)
{
	if (!netdev->relaying)
		return;
	netdev->relaying = false;
	vn_punt_stop(netdev->punt);
	pthread_join(netdev->relay, NULL);
}

void
vn_netdevs_flush(void)
{
	vn_control_lock();
	VN_FOREACH_PORT (port) {
		VN_FOREACH_NETDEV (netdev, port) {
			stop_relay(netdev);
			if (netdev->kni)
				synchronise(&netdev->timer);
		}
	}
	vn_control_unlock();
}

void
vn_netdev_remove(struct vn_port *port)
{
	struct vn_netdev *netdev = vn_netdevs[port->id], *next;

	VN_FOREACH_NETDEV (each, port)
		stop_relay(each);
	if (netdev)
		vn_netdev_remove_counters(netdev);
	vn_netdevs[port->id] = NULL;
	for (; netdev; netdev = next, count--) {
		next = netdev->next;
		if (netdev->kni)
			vn_timer_remove(&netdev->timer);
		vn_punt_free(netdev->punt);
		vn_kni_close(netdev->kni);
		free(netdev);
	}
}
