/* SPDX-License-Identifier: BSD-3-Clause */
#include "options.h"

#include "port_options.h"
#include "ports/link/mirror.h"
#include "ports/types.h"

#define FIELD(name) offsetof(struct options, name)

/* Two switches share one field, so that the last one given wins. */
static bool
parse_mac_updating(struct vn_value *value)
{
	enum mac_updating *field = value->field;
	bool negated = strncmp(value->option->name, "no-", 3) == 0, on;

	value->field = &on;
	if (!vn_parse_bool(value))
		return false;
	*field = on != negated ? MAC_UPDATING_ON : MAC_UPDATING_OFF;
	return true;
}

/* clang-format off */
const struct vn_option option_table[] = {
	{"mode", 0, "pair|switch", "forward between pairs of ports (the default), or learn MACs",
	 vn_parse_choice, FIELD(mode), 0, 0},
	{"portmap", 0, "PAIRS", "such as (0,2),(1,3) (default: neighbours)",
	 portmap_parse, FIELD(portmap), 0, 0},
	{"mac-updating", 0, NULL, "rewrite MACs as dpdk-l2fwd does (default without -i or --kni)",
	 parse_mac_updating, FIELD(mac_updating), 0, 0},
	{"no-mac-updating", 0, NULL, "pass frames unchanged (default with -i or --kni)",
	 parse_mac_updating, FIELD(mac_updating), 0, 0},
	{"promiscuous", 'P', NULL, "receive all frames (default with -i or --kni)",
	 vn_parse_bool, FIELD(promiscuous), 0, 0},
	{"ports-per-lcore", 'q', "N", "receive queues given to each worker in turn (default: 1)",
	 vn_parse_number, FIELD(ports_per_lcore), 1, (uint64_t)VN_MAX_DEVICES * VN_MAX_QUEUES},
	{"push-back", 0, "SECONDS", "wait this long for a stuck output (default: 0.5; switch 0)",
	 vn_parse_seconds, FIELD(push_back), 0, 3600 * VN_SECOND},
	{"kni", 0, NULL, "a kernel interface for each port's control traffic, or as a switch port",
	 vn_parse_bool, FIELD(punt.on), 0, 0},
	{"kni-name", 0, "IFNAME", "once for each port, in order (default: vEth<port>)",
	 vn_parse_netdev_name, FIELD(punt.netdev.names), 0, 0},
	{"kni-offload", 0, NULL, "the NIC does their TSO and checksums, and so sends more slowly",
	 vn_parse_bool, FIELD(punt.offload), 0, 0},
	{"kni-backend", 0, "NAME", "how the interfaces are made: tap (the default), vhost or kni",
	 vn_parse_netdev_backend, FIELD(punt.netdev.backend), 0, 0},
	{"punt", 0, "RULES", "such as no-stp,icmp=100pps or 'dns:udp port 53' (repeatable)",
	 punt_parse, FIELD(punt), 0, 0},
	{"port-options", 0, "PORT,KEYS", "keys such as vlan=10, for a port that -i does not name",
	 port_options_parse, FIELD(port_options), 0, 0},
	{"ageing", 0, "SECONDS", "forget a silent MAC after this long; 0 for never (default: 300)",
	 vn_parse_seconds, FIELD(ageing), 0, 28800 * VN_SECOND},
	{"fdb-size", 0, "N", "MACs that the switch can learn (default: 262144)",
	 vn_parse_number, FIELD(fdb_size), 1, 1 << 20},
	{"spare-devices", 0, "N", "keep buffers for this many NICs added later (default: 2)",
	 vn_parse_number, FIELD(spare_devices), 0, VN_MAX_DEVICES},
	{"state", 0, "FILE", "keep a switch's run-time changes there, across a restart",
	 vn_parse_text, FIELD(state), 0, 0},
	{"restore", 0, "now|later", "put back its kernel interface's addresses, or wait for vecnet-ctl",
	 vn_parse_choice, FIELD(restore), 0, 0},
	{"mirror", 0, "PORT", "copy frames to this vecring link while it has a reader",
	 vn_parse_mirror_link, FIELD(mirror), 0, 0},
	{"mirror-direction", 0, DIRECTION_CHOICES, "for ports with no mirror= key (default: both)",
	 vn_parse_choice, FIELD(mirror_direction), 0, 0},
	{"mirror-filter", 0, "EXPRESSION", "copy only what this tcpdump expression matches",
	 vn_parse_filter, FIELD(mirror_filter), 0, 0},
	{0},
};
/* clang-format on */

void
options_init(struct options *options)
{
	*options = (struct options){.push_back = UNSET, .ageing = UNSET, .spare_devices = UNSET};
	vn_punt_rules_init(&options->punt.rules);
}

static int
validate_pair(struct options *options, const struct vn_settings *settings)
{
	/* A command line that dpdk-l2fwd would accept keeps that program's defaults. */
	const bool as_dpdk = settings->ports.count == 0 && !options->punt.on;
	const char *stray = options->ageing != UNSET          ? "ageing"
			    : options->fdb_size               ? "fdb-size"
			    : options->spare_devices != UNSET ? "spare-devices"
							      : NULL;

	if (options->mac_updating == MAC_UPDATING_DEFAULT)
		options->mac_updating = as_dpdk ? MAC_UPDATING_ON : MAC_UPDATING_OFF;
	options->promiscuous |= !as_dpdk;
	return stray ? vn_bad_option(stray, "--%s is for a switch: add --mode switch", stray) : 0;
}

static int
validate_switch(struct options *options, struct vn_settings *settings)
{
	const char *stray = options->mac_updating == MAC_UPDATING_ON ? "mac-updating"
			    : options->portmap.given                 ? "portmap"
			    : options->punt.offload                  ? "kni-offload"
								     : NULL;
	int ret = 0;

	if (stray)
		return vn_bad_option(stray, "--%s is for pair mode: drop it, or --mode switch",
				     stray);
	if (options->ports_per_lcore)
		return vn_bad_option("ports-per-lcore",
				     "-q is for pair mode: drop it, or --mode switch");
	if (options->punt.netdev.names.count > 1)
		return vn_bad_option("kni-name",
				     "a switch has one kernel interface: give --kni-name once");
	if (options->ageing == UNSET)
		options->ageing = 300 * VN_SECOND;
	if (options->spare_devices == UNSET)
		options->spare_devices = 2;
	if (options->push_back == UNSET)
		options->push_back = 0;
	options->fdb_size = options->fdb_size ?: 1 << 18;
	/* A longer burst of mbufs would crowd the table out of the cache. */
	options->mbuf_burst = settings->burst ?: 64;
	/* --port-options may yet add what a port's keys lack. */
	for (unsigned int i = 0; options->port_options.count == 0 && i < settings->ports.count; i++)
		if (ret == 0 && settings->ports.section[i]->parsed)
			ret = port_keys_validate(settings->ports.section[i]->parsed);
	return ret;
}

static int
validate_mirror(struct options *options)
{
	const char *stray = options->mirror_filter      ? "mirror-filter"
			    : options->mirror_direction ? "mirror-direction"
							: NULL;

	if (!options->mirror)
		return stray ? vn_bad_option(stray, "--%s needs a mirror: add --mirror PORT", stray)
			     : 0;
	options->mirror_spec = vn_port_spec_new(options->mirror, NULL);
	options->mirror = NULL;
	return options->mirror_spec ? vn_port_parse(options->mirror_spec) : vn_no_memory();
}

void
options_free(struct options *options)
{
	vn_punt_rules_free(&options->punt.rules);
	free(options->punt.netdev.backend);
	vn_sections_free(&options->port_options);
	vn_section_free(options->mirror);
	vn_port_spec_free(options->mirror_spec);
	vn_filter_free(options->mirror_filter);
	free(options->state);
}

int
options_check(struct options *options, struct vn_settings *settings)
{
	int ret = port_options_validate(&options->port_options) ?: validate_mirror(options);

	if (ret == 0)
		ret = options->mode == MODE_SWITCH ? validate_switch(options, settings)
						   : validate_pair(options, settings);
	return ret ?: punt_validate(&options->punt, options->mac_updating == MAC_UPDATING_ON);
}
