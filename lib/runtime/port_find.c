/* SPDX-License-Identifier: BSD-3-Clause */
#include <rte_bus.h>
#include <rte_bus_vdev.h>
#include <rte_dev.h>

#include "runtime.h"

static bool
find_device(const char *device, uint16_t *id)
{
	RTE_ETH_FOREACH_DEV (*id) {
		struct rte_eth_dev_info info;

		if (rte_eth_dev_info_get(*id, &info) == 0 &&
		    strcmp(rte_dev_name(info.device), device) == 0)
			return true;
	}
	return false;
}

static enum vn_port_kind
kind_of(uint16_t id)
{
	struct rte_eth_dev_info info;

	if (rte_eth_dev_info_get(id, &info) < 0)
		return VN_PORT_VIRTUAL;
	if (strcmp(info.driver_name, "net_vecring") == 0)
		return VN_PORT_VECRING;
	return strcmp(rte_bus_name(rte_dev_bus(info.device)), "pci") == 0 ? VN_PORT_PCI
									  : VN_PORT_VIRTUAL;
}

/* A PCI device that -i names takes its place among those, even if the EAL's scan found it. */
static bool
is_named(const struct vn_port_specs *specs, uint16_t id)
{
	uint16_t found;

	for (unsigned int i = 0; i < specs->count; i++)
		if (specs->spec[i].kind == VN_PORT_PCI &&
		    find_device(specs->spec[i].name, &found) && found == id)
			return true;
	return false;
}

/* The EAL only logs a --vdev that it could not create, and would leave us to run without it. */
static int
check_virtual_devices(void)
{
	struct rte_dev_iterator iterator;
	const char *failed = NULL;
	struct rte_device *device;

	RTE_DEV_FOREACH (device, "bus=vdev", &iterator)
		if (!rte_dev_is_probed(device))
			failed = rte_dev_name(device);
	if (failed)
		return vn_bad_input(
			"--vdev '%s' failed, as DPDK says above: check the driver's name "
			"and its arguments",
			failed);
	return 0;
}

static int
add_eal_ports(struct vn_runtime *rt)
{
	const struct vn_port_mask *mask = &rt->settings.mask;
	unsigned int number = 0;
	uint16_t id;

	for (id = 0; id < VN_MAX_PORTS; id++)
		if (mask->has[id] && !rte_eth_dev_is_valid_port(id))
			return vn_bad_input("-p names port %u, but the EAL found %u ports: "
					    "correct the mask, or add devices with -a or --vdev",
					    id, rte_eth_dev_count_avail());
	RTE_ETH_FOREACH_DEV (id) {
		struct vn_port *port = &rt->ports[rt->port_count];

		if ((mask->given && !mask->has[id]) || is_named(&rt->settings.ports, id))
			continue;
		port->id = id;
		port->number = rt->settings.ports.count ? number++ : id;
		port->kind = kind_of(id);
		rte_eth_dev_get_name_by_port(id, port->name);
		vn_port_publish(rt, port);
	}
	return 0;
}

static bool
number_is_taken(const struct vn_runtime *rt, unsigned int number)
{
	VN_FOREACH_PORT (port, rt)
		if (port->number == number)
			return true;
	return false;
}

struct vn_port *
vn_port_new(struct vn_runtime *rt)
{
	for (struct vn_port *port = rt->ports; port < rt->ports + VN_MAX_PORTS; port++) {
		if (port->present)
			continue;
		memset(port, 0, sizeof(*port));
		while (number_is_taken(rt, port->number))
			port->number++;
		return port;
	}
	vn_log("too many ports: DPDK here takes %d", VN_MAX_PORTS);
	return NULL;
}

void
vn_port_publish(struct vn_runtime *rt, struct vn_port *port)
{
	pthread_mutex_lock(&rt->baseline.lock);
	port->present = true;
	rt->port_count = RTE_MAX(rt->port_count, (unsigned int)(port - rt->ports) + 1);
	pthread_mutex_unlock(&rt->baseline.lock);
}

struct vn_port *
vn_port_lookup(struct vn_runtime *rt, const char *text)
{
	struct vn_port *found = NULL;

	VN_FOREACH_PORT (port, rt) {
		char number[16];

		snprintf(number, sizeof(number), "%u", port->number);
		if (strcmp(text, number) != 0 && strcmp(text, port->name) != 0)
			continue;
		if (found) {
			vn_log("two ports are '%s': name one by its number, %u or %u", text,
			       found->number, port->number);
			return NULL;
		}
		found = &rt->ports[port - rt->ports];
	}
	if (!found)
		vn_log("no port is '%s': use a port's number, or its name up to the first comma",
		       text);
	return found;
}

/* For --check. A link that is never started touches nothing, and refuses no more than a NIC. */
static int
probe_stand_in(const struct vn_runtime *rt, struct vn_port *port)
{
	char device[32];

	snprintf(device, sizeof(device), "net_vecring_port%u", port->number);
	if (port->kind == VN_PORT_KERNEL)
		port->mtu = rt->settings.mtu ?: VN_KERNEL_PORT_MAX_MTU;
	if (rte_vdev_init(device, "domain=check,link=check") != 0 ||
	    !find_device(device, &port->id))
		return vn_failure("%s: cannot make a stand-in for it", port->name);
	return 0;
}

int
vn_port_probe(struct vn_runtime *rt, struct vn_port *port, const struct vn_port_spec *spec)
{
	char device[sizeof(spec->name)], arguments[sizeof(spec->arguments) + 256];
	bool is_pci = spec->kind == VN_PORT_PCI;
	int ret = 0;

	port->kind = spec->kind;
	snprintf(port->name, sizeof(port->name), "%s", spec->name);
	if (rt->settings.check && spec->kind != VN_PORT_VECRING)
		return probe_stand_in(rt, port);
	snprintf(device, sizeof(device), "%s", spec->name);
	snprintf(arguments, sizeof(arguments), "%s", spec->arguments);
	if (spec->kind == VN_PORT_VIRTUAL)
		vn_pcap_port_rehearse(port, spec, arguments, sizeof(arguments));
	if (spec->kind == VN_PORT_VECRING)
		snprintf(device, sizeof(device), "net_vecring_port%u", port->number);
	if (spec->kind == VN_PORT_KERNEL) {
		snprintf(device, sizeof(device), "net_af_packet_port%u", port->number);
		ret = vn_kernel_port_arguments(port, rt, spec->arguments, arguments,
					       sizeof(arguments));
		if (ret < 0)
			return ret;
	}

	/* The hotplug call takes only 128 bytes of arguments in DPDK 24.11. */
	if (!is_pci)
		ret = rte_vdev_init(device, arguments);
	else if (!find_device(device, &port->id))
		ret = rte_eal_hotplug_add("pci", device, arguments);
	if (ret == 0 && find_device(device, &port->id))
		return 0;
	if (is_pci)
		return vn_failure("%s: DPDK cannot use this device: bind it with "
				  "'dpdk-devbind.py --bind=vfio-pci %s'",
				  device, device);
	return vn_bad_input("-i '%s%s%s': DPDK refused it: check the driver's name and its "
			    "arguments, and that no other port has this name",
			    spec->name, spec->arguments[0] ? "," : "", spec->arguments);
}

static int
add_named_port(struct vn_runtime *rt, const struct vn_port_spec *spec)
{
	struct vn_port *port = vn_port_new(rt);
	const int ret = port ? vn_port_probe(rt, port, spec) : -EINVAL;

	if (ret == 0)
		vn_port_publish(rt, port);
	return ret;
}

int
vn_ports_find(struct vn_runtime *rt)
{
	int ret = check_virtual_devices();

	if (ret == 0)
		ret = add_eal_ports(rt);
	for (unsigned int i = 0; ret == 0 && i < rt->settings.ports.count; i++)
		ret = add_named_port(rt, &rt->settings.ports.spec[i]);
	if (ret == 0 && rt->port_count == 0 && !rt->changes_ports)
		return vn_bad_input("no ports: the EAL found none; bind a NIC to vfio-pci, "
				    "or add one with --vdev or -i");
	return ret;
}
