/* SPDX-License-Identifier: BSD-3-Clause */

/* DPDK's net_pcap driver empties its output as soon as it is probed, whatever else that file is. */
#include <rte_dev.h>

#include "runtime.h"

#define OUTPUT_KEY "tx_pcap="

static int
claim_all(const char *arguments, const char *key, int (*claim)(const char *, const char *))
{
	int ret = 0;

	for (const char *at = arguments; ret == 0 && (at = strstr(at, key));) {
		char path[PATH_MAX];

		at += strlen(key);
		snprintf(path, sizeof(path), "%.*s", (int)strcspn(at, ","), at);
		ret = claim(key, path);
	}
	return ret;
}

int
vn_pcap_ports_check(const struct vn_settings *settings)
{
	const int named = (int)settings->ports.count;
	int ret = 0;

	for (int i = 0; ret == 0 && i < named + settings->eal.count; i++) {
		const char *arguments = i < named ? settings->ports.spec[i].arguments
						  : settings->eal.word[i - named];

		ret = claim_all(arguments, "rx_pcap=", vn_output_protect);
		if (ret == 0)
			ret = claim_all(arguments, OUTPUT_KEY, vn_output_reserve);
	}
	return ret;
}

void
vn_pcap_port_rehearse(struct vn_port *port, const struct vn_port_spec *spec, char *arguments,
		      size_t size)
{
	const char *at = spec->arguments, *key;
	size_t len = 0;

	while (len < size && (key = strstr(at, OUTPUT_KEY))) {
		len += snprintf(arguments + len, size - len, "%.*s" OUTPUT_KEY "/dev/null",
				(int)(key - at), at);
		at = strchrnul(key, ',');
		port->rehearsing = spec;
	}
	if (len < size)
		snprintf(arguments + len, size - len, "%s", at);
}

/* The new port gets the lowest free id, which is the one just given up. */
int
vn_pcap_port_commit(struct vn_port *port)
{
	const struct vn_port_spec *spec = port->rehearsing;
	uint16_t id;

	if (!spec)
		return 0;
	if (rte_eal_hotplug_remove("vdev", spec->name) < 0 ||
	    rte_eal_hotplug_add("vdev", spec->name, spec->arguments) < 0 ||
	    rte_eth_dev_get_port_by_name(spec->name, &id) < 0 || id != port->id)
		return vn_failure("%s: cannot open its tx_pcap= file", port->name);
	return 0;
}
