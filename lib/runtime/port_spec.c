/* SPDX-License-Identifier: BSD-3-Clause */
#include "port_spec.h"

#include <string.h>
#include <unistd.h>

#include <rte_ethdev.h>
#include <rte_pci.h>

#include "vecring/core/config.h"

static bool
starts_with(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}

static bool
check_vecring(struct vn_port_spec *spec, struct vn_value *value)
{
	struct vecring_config config;
	struct vecring_error error;

	spec->kind = VN_PORT_VECRING;
	if (strncasecmp(value->text, VECRING_PREFIX, strlen(VECRING_PREFIX)) == 0 &&
	    vecring_config_expand(spec->arguments, sizeof(spec->arguments), value->text, &error) <
		    0)
		return vn_reject(value, "%s", error.text);
	if (vecring_config_parse(&config, spec->arguments, &error) < 0)
		return vn_reject(value, "%s", error.text);
	spec->lines = config.lines;
	return true;
}

static bool
check_pci(struct vn_port_spec *spec, const struct rte_pci_addr *address, struct vn_value *value)
{
	char path[256];

	spec->kind = VN_PORT_PCI;
	rte_pci_device_name(address, spec->name, sizeof(spec->name));
	snprintf(path, sizeof(path), "/sys/bus/pci/devices/%s", spec->name);
	return access(path, F_OK) == 0 ||
	       vn_reject(value, "no such PCI device: 'dpdk-devbind.py --status' lists them");
}

bool
vn_port_spec_parse(struct vn_port_spec *spec, struct vn_value *value)
{
	const char *text = value->text, *name = spec->name;
	size_t name_len = strcspn(text, ",");
	const char *arguments = text + name_len + (text[name_len] == ',');
	struct rte_pci_addr address;

	if (name_len >= sizeof(spec->name) || strlen(arguments) >= sizeof(spec->arguments))
		return vn_reject(value,
				 "too long: use at most %zu bytes of name and %zu of arguments",
				 sizeof(spec->name) - 1, sizeof(spec->arguments) - 1);
	snprintf(spec->name, sizeof(spec->name), "%.*s", (int)name_len, text);
	snprintf(spec->arguments, sizeof(spec->arguments), "%s", arguments);

	if (strncasecmp(name, VECRING_PREFIX, strlen(VECRING_PREFIX)) == 0 ||
	    starts_with(name, "net_vecring") || starts_with(name, "eth_vecring"))
		return check_vecring(spec, value);
	if (rte_pci_addr_parse(name, &address) == 0)
		return check_pci(spec, &address, value);
	if (name_len < IF_NAMESIZE && if_nametoindex(name) != 0) {
		spec->kind = VN_PORT_KERNEL;
		return true;
	}
	if ((starts_with(name, "net_") || starts_with(name, "eth_") ||
	     starts_with(name, "virtio_user")) &&
	    name_len < RTE_ETH_NAME_MAX_LEN) {
		spec->kind = VN_PORT_VIRTUAL;
		return true;
	}
	return vn_reject(value,
			 "no such interface: use one that 'ip link' lists, "
			 "vecring:DOMAIN/LINK, a PCI address, or a device such as net_null0");
}
