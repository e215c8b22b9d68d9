/* SPDX-License-Identifier: BSD-3-Clause */

/* A NIC, by its PCI address. */
#include <limits.h>
#include <unistd.h>

#include <rte_dev.h>
#include <rte_pci.h>

#include "ethdev.h"
#include "ports/types.h"
#include "quirks.h"

#define WITHOUT_PCI                                                                                \
	"%s: this program was started without PCI: restart it with a PCI port, or with EAL arguments"

const char *
vn_pci_directory(void)
{
	return getenv("SYSFS_PCI_DEVICES") ?: "/sys/bus/pci/devices";
}

static bool
claims(const char *name)
{
	return rte_pci_addr_parse(name, &(struct rte_pci_addr){0}) == 0;
}

static int
parse(struct vn_port_spec *spec)
{
	struct rte_pci_addr address;

	rte_pci_addr_parse(spec->name, &address);
	rte_pci_device_name(&address, spec->name, sizeof(spec->name));
	memcpy(spec->device, spec->name, sizeof(spec->device));
	return 0;
}

static bool
exists(const char *device)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/%s", vn_pci_directory(), device);
	return access(path, F_OK) == 0;
}

/* Its kernel driver, or "". "target" is room for the result. */
static const char *
find_driver(const char *device, char target[PATH_MAX])
{
	char path[PATH_MAX];
	ssize_t len;

	snprintf(path, sizeof(path), "%s/%s/driver", vn_pci_directory(), device);
	len = readlink(path, target, PATH_MAX - 1);
	target[len > 0 ? len : 0] = '\0';
	return basename(target);
}

static bool
is_shared_with_kernel(const char *driver)
{
	return strcmp(driver, "mlx4_core") == 0 || strcmp(driver, "mlx5_core") == 0;
}

/* Unbinding removes the driver's name first, and then waits for us to let go. */
static const char *
absence(const struct vn_port_spec *spec)
{
	char target[PATH_MAX];
	const char *driver = find_driver(spec->name, target);

	/* The EAL's own ports are named as their drivers like, and cannot be made again. */
	if (spec->found || strstr(driver, "vfio") || strstr(driver, "uio") ||
	    is_shared_with_kernel(driver) || strcmp(driver, "mana") == 0)
		return NULL;
	return exists(spec->name)
		       ? "the PCI device is not bound: run 'dpdk-devbind.py --bind=vfio-pci' on it"
		       : "there is no such PCI device";
}

static int
validate(const struct vn_port_spec *spec, bool late)
{
	if (!exists(spec->name) && !vn_spec_may_wait(spec))
		return vn_section_reject(
			spec->section, NULL,
			"no such PCI device: 'dpdk-devbind.py --status' lists them");
	if (late && !rte_eal_has_pci())
		return vn_bad_input(WITHOUT_PCI, spec->name);
	return 0;
}

static bool
has_name(const struct vn_port_spec *spec, const char *name)
{
	struct rte_pci_addr own, named;

	return rte_pci_addr_parse(spec->name, &own) == 0 && rte_pci_addr_parse(name, &named) == 0 &&
	       rte_pci_addr_cmp(&own, &named) == 0;
}

int
vn_pci_refuse(const char *device)
{
	char target[PATH_MAX];
	const char *driver = find_driver(device, target);

	if (is_shared_with_kernel(driver))
		return vn_failure("%s: DPDK cannot use this device: leave it bound to %s, install "
				  "DPDK's net_%.4s driver and ibverbs-providers, and run as root",
				  device, driver, driver);
	if (strcmp(driver, "vfio-pci") == 0)
		return vn_failure(
			"%s: DPDK cannot use this device: stop any other program that has "
			"it, install DPDK's driver for it, or see 'vecnet-ctl doctor %s'",
			device, device);
	return vn_failure("%s: DPDK cannot use this device: bind it with "
			  "'dpdk-devbind.py --bind=vfio-pci %s'",
			  device, device);
}

static int
create(struct vn_port *port, const char *device, const char *arguments)
{
	if (!rte_eal_has_pci())
		return vn_bad_input(WITHOUT_PCI, device);
	if (rte_eal_hotplug_add("pci", device, arguments) == 0 &&
	    vn_ethdev_find(device, &vn_ethdev(port)->id))
		return 0;
	return vn_pci_refuse(device);
}

static int
open_port(struct vn_port *port)
{
	return vn_ethdev_open(port, port->name, create, port->spec->arguments);
}

static int
start(struct vn_port *port)
{
	const int ret = vn_ethdev_start_queues(port);

	return ret < 0 ? vn_ethdev_refuse_start(port, ret) : vn_ethdev_set_promiscuous_mode(port);
}

const struct vn_port_type vn_pci_type = {
	.traits = {.on_a_wire = true, .needs_dma = true},
	.claims = claims,
	.has_name = has_name,
	.parse = parse,
	.validate = validate,
	.absence = absence,
	.open = open_port,
	.start = start,
	.stop = vn_ethdev_stop,
	.poll = vn_ethdev_poll,
	VN_ETHDEV_OPS,
};
