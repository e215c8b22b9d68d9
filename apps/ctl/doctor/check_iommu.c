/* SPDX-License-Identifier: BSD-3-Clause */
/* The IOMMU, and who shares each port's group. */
#include <string.h>

#include "doctor.h"

static bool
needs_iommu(const struct port *port)
{
	return port->binding == BOUND_VFIO || port->binding == BOUND_ELSEWHERE;
}

/* In its unsafe mode, VFIO makes up a group for each device. */
static bool
is_made_up(const struct host *host, const char *group)
{
	char name[NAME_SIZE];

	read_text(host, name, sizeof(name), GROUP_DIR "/%s/name", group);
	return strcmp(name, "vfio-noiommu") == 0;
}

static bool
is_unsafe_mode(const struct host *host)
{
	char mode[8];

	read_text(host, mode, sizeof(mode),
		  "sys/module/vfio/parameters/enable_unsafe_noiommu_mode");
	return mode[0] == 'Y';
}

static void
advise_iommu(const struct host *host, struct report *report)
{
	if (path_exists(host, "sys/firmware/acpi/tables/DMAR"))
		advise(report, "boot with intel_iommu=on iommu=pt");
	else if (path_exists(host, "sys/firmware/acpi/tables/IVRS"))
		advise(report, "boot without amd_iommu=off or iommu=off");
	else
		advise(report,
		       "turn on VT-d or AMD-Vi in the firmware, or give the virtual machine "
		       "an IOMMU; on Intel, boot with intel_iommu=on iommu=pt");
}

/* Returns whether the host has an IOMMU at work. */
static bool
check_presence(const struct host *host, struct report *report)
{
	json_t *groups = list_directory(host, GROUP_DIR), *group;
	size_t i, count = 0;
	bool needed = false;

	json_array_foreach (groups, i, group)
		count += !is_made_up(host, json_string_value(group));
	json_decref(groups);
	for (i = 0; i < host->port_count; i++)
		needed |= needs_iommu(&host->ports[i]) &&
			  (host->named || host->ports[i].binding == BOUND_VFIO);
	begin_check(report, "iommu", NULL);
	if (count > 0) {
		found(report, RESULT_OK, "on, with %zu group%s", count, count == 1 ? "" : "s");
		return true;
	}
	if (is_unsafe_mode(host))
		found(report, RESULT_WARN, "off; in vfio's unsafe mode a port can write anywhere");
	else
		found(report, needed ? RESULT_FAIL : RESULT_WARN, "off, and vfio-pci needs it");
	advise_iommu(host, report);
	return false;
}

/* VFIO opens a group only if no member has a driver that does DMA for the kernel. */
static bool
is_harmless(const char *driver)
{
	return driver[0] == '\0' || strcmp(driver, "vfio-pci") == 0 ||
	       strcmp(driver, "pci-stub") == 0 || strcmp(driver, "pcieport") == 0;
}

static void
check_members(const struct host *host, struct report *report, const struct port *port)
{
	json_t *members = list_directory(host, GROUP_DIR "/%s/devices", port->group), *member;
	char others[1024] = "", blocking[1024] = "", driver[NAME_SIZE];
	size_t i;

	json_array_foreach (members, i, member) {
		const char *address = json_string_value(member);
		char *list;

		if (strcmp(address, port->address) == 0)
			continue;
		read_link(host, driver, PCI_DIR "/%s/driver", address);
		list = is_harmless(driver) || !needs_iommu(port) ? others : blocking;
		snprintf(list + strlen(list), sizeof(others) - strlen(list), "%s%s (%s)",
			 list[0] ? ", " : "", address, driver[0] ? driver : "no driver");
	}
	if (json_array_size(members) == 0) {
		found(report, RESULT_WARN, "group %s, whose members are unknown", port->group);
	} else if (blocking[0]) {
		found(report, port->binding == BOUND_VFIO ? RESULT_FAIL : RESULT_WARN,
		      "group %s, shared with %s", port->group, blocking);
		advise(report, "bind those to vfio-pci too, or unbind them, or move the card to "
			       "a slot with a group of its own");
	} else {
		found(report, RESULT_OK, "group %s, %s%s", port->group,
		      others[0] ? "shared with " : "alone", others);
	}
	json_decref(members);
}

static void
check_group(const struct host *host, struct report *report, const struct port *port, bool iommu)
{
	const bool fatal = port->binding == BOUND_VFIO && !is_unsafe_mode(host);
	char type[NAME_SIZE];

	begin_check(report, "iommu-group", port->address);
	if (port->group[0] == '\0' && !needs_iommu(port)) {
		found(report, RESULT_OK, "none, and %s needs none", port->driver);
		return;
	}
	if (port->group[0] == '\0' || is_made_up(host, port->group)) {
		found(report, fatal ? RESULT_FAIL : RESULT_WARN, "no IOMMU covers the port");
		if (iommu)
			advise(report, "check the firmware's settings, or try another slot");
		else
			advise(report, "turn the IOMMU on");
		return;
	}
	read_text(host, type, sizeof(type), GROUP_DIR "/%s/type", port->group);
	if (port->binding == BOUND_UIO && strncmp(type, "DMA", 3) == 0) {
		found(report, RESULT_FAIL, "group %s translates addresses, which %s cannot set up",
		      port->group, port->driver);
		advise(report, "bind the port to vfio-pci, or boot with iommu=pt");
		return;
	}
	check_members(host, report, port);
}

void
check_iommu(const struct host *host, struct report *report)
{
	const bool iommu = check_presence(host, report);

	for (size_t i = 0; i < host->port_count; i++)
		check_group(host, report, &host->ports[i], iommu);
}
