/* SPDX-License-Identifier: BSD-3-Clause */
#include "discover.h"

#include <rte_bus.h>
#include <rte_dev.h>
#include <rte_devargs.h>
#include <rte_pci.h>

#include "ethdev/quirks.h"
#include "types.h"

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

/* Likewise for -a. To allow the host bridge, or a missing device, is a known way to allow none. */
static int
check_allowed_device(const char *text)
{
	char name[PCI_PRI_STR_SIZE];
	struct rte_dev_iterator iterator;
	struct rte_pci_addr address;
	struct rte_device *device;
	bool exists = false, probed = false;

	if (rte_pci_addr_parse(text, &address) != 0 ||
	    (!address.domain && !address.bus && !address.devid))
		return 0;
	rte_pci_device_name(&address, name, sizeof(name));
	RTE_DEV_FOREACH (device, "bus=pci", &iterator) {
		if (strcmp(rte_dev_name(device), name) == 0 ||
		    strcmp(rte_dev_name(device), text) == 0) {
			exists = true;
			probed = rte_dev_is_probed(device);
		}
	}
	if (!exists)
		vn_log("-a %s: no such PCI device, so going on without it: 'dpdk-devbind.py "
		       "--status' lists them",
		       text);
	return exists && !probed ? vn_pci_refuse(name) : 0;
}

static int
check_allowed_devices(const struct vn_settings *settings)
{
	struct rte_devargs *devargs;
	int ret = 0;

	/* Without the user's own arguments, these are ports of -i, which may wait. */
	RTE_EAL_DEVARGS_FOREACH ("pci", devargs)
		if (ret == 0 && settings->has_eal && devargs->policy == RTE_DEV_ALLOWED &&
		    rte_eal_has_pci())
			ret = check_allowed_device(devargs->name);
	return ret;
}

/* A PCI device that -i names takes its place among those, even if the EAL's scan found it. */
static bool
is_named(const struct vn_sections *named, uint16_t id, const struct rte_device *device)
{
	for (unsigned int i = 0; i < named->count; i++) {
		const struct vn_port_spec *spec = named->section[i]->parsed;

		/* Of a function with several ports, -i names the first. */
		if (spec->type->traits.needs_dma && strcmp(spec->name, rte_dev_name(device)) == 0)
			return rte_eth_find_next_of(0, device) == id;
	}
	return false;
}

/* DPDK's bonding driver takes its members only as it is configured. */
static bool
is_bonded(const struct vn_sections *named, uint16_t id)
{
	struct rte_devargs *devargs;
	bool found = false;

	RTE_EAL_DEVARGS_FOREACH ("vdev", devargs)
		found |= vn_bonding_has_member(devargs->name, devargs->args, id);
	for (unsigned int i = 0; i < named->count; i++) {
		const struct vn_port_spec *spec = named->section[i]->parsed;

		found |= vn_bonding_has_member(spec->name, spec->arguments, id);
	}
	return found;
}

static int
adopt(const struct vn_settings *settings, uint16_t id)
{
	char name[RTE_ETH_NAME_MAX_LEN];
	struct rte_eth_dev_info info;
	struct vn_port_spec *spec;
	struct vn_port *port;
	int ret = rte_eth_dev_info_get(id, &info) ?: rte_eth_dev_get_name_by_port(id, name);

	if (ret < 0)
		return vn_failure("cannot query port %u: %s", id, rte_strerror(-ret));
	if (is_named(&settings->ports, id, info.device))
		return 0;
	spec = vn_port_spec_implied(
		vn_type_of_driver(info.driver_name,
				  strcmp(rte_bus_name(rte_dev_bus(info.device)), "pci") == 0),
		name, settings->schema);
	if (!spec)
		return vn_no_memory();
	spec->found = true;
	return vn_port_open(&port, spec, settings->ports.count ? VN_ANY_NUMBER : id);
}

int
vn_ports_discover(const struct vn_settings *settings)
{
	const struct vn_port_mask *mask = &settings->mask;
	int ret = check_virtual_devices() ?: check_allowed_devices(settings);
	uint16_t id;

	for (id = 0; ret == 0 && id < VN_MAX_DEVICES; id++)
		if (mask->has[id] && !rte_eth_dev_is_valid_port(id))
			return vn_bad_option("portmask",
					     "-p names port %u, but the EAL found %u ports: "
					     "correct the mask, or add devices with -a or --vdev",
					     id, rte_eth_dev_count_avail());
	RTE_ETH_FOREACH_DEV (id)
		if (ret == 0 && (mask->given ? mask->has[id] : !is_bonded(&settings->ports, id)))
			ret = adopt(settings, id);
	return ret;
}
