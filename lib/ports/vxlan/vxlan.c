/* SPDX-License-Identifier: BSD-3-Clause */

/* vxlan:VNI, a tunnel to the same VNI on other nodes. */
#include "ports/keys.h"
#include "ports/types.h"
#include "sched/worker.h"
#include "tunnel.h"

#define PREFIX "vxlan:"
#define STUCK_RETRY (5 * VN_SECOND)
#define FIELD(name) offsetof(struct vn_tunnel_ends, name)

VN_DROP_REASON(vn_vxlan_oversize, "vxlan_oversize");
VN_DROP_REASON(vn_vxlan_unresolved, "vxlan_unresolved");
VN_DROP_REASON(vn_vxlan_unlisted, "vxlan_unlisted");
VN_DROP_REASON(vn_vxlan_malformed, "vxlan_malformed");

struct vxlan {
	struct vn_tunnel_port shown;
	const struct vn_tunnel *retired; /* which a stuck worker may still read, or NULL */
	uint64_t underlay;               /* as of the last look, or 0 to look again */
	bool warned_of_size;
};

static bool
read_address(struct vn_value *value, struct in6_addr *address)
{
	uint32_t *ipv4 = &address->s6_addr32[3];

	*address = (struct in6_addr){.s6_addr = {[10] = 0xff, 0xff}};
	if (inet_pton(AF_INET, value->text, ipv4) == 1
		    ? *ipv4 != INADDR_ANY && ntohl(*ipv4) < INADDR_UNSPEC_GROUP
		    : inet_pton(AF_INET6, value->text, address) == 1 &&
			      !IN6_IS_ADDR_UNSPECIFIED(address) &&
			      !IN6_IS_ADDR_MULTICAST(address) && !IN6_IS_ADDR_LINKLOCAL(address))
		return true;
	return vn_reject(
		value,
		"use one host's address, such as 192.0.2.7 or 2001:db8::7, with no /LENGTH; not a group's, or a link-local one");
}

static bool
parse_local(struct vn_value *value)
{
	return read_address(value, value->field);
}

static bool
parse_remote(struct vn_value *value)
{
	struct vn_remote_addresses *remotes = value->field;

	if (remotes->count == VN_MAX_REMOTES)
		return vn_reject(value, "use at most %d on a port", VN_MAX_REMOTES);
	return value->adds = read_address(value, &remotes->address[remotes->count++]);
}

static const struct vn_option keys[] = {
	{"local", 0, "ADDRESS", "for the other ends, use remote", parse_local, FIELD(local), 0, 0},
	{"remote", 0, "LIST", NULL, parse_remote, FIELD(remotes), 0, 0},
	{"dstport", 0, "N", NULL, vn_parse_number, FIELD(udp_port), 1, UINT16_MAX},
	{0},
};

/* The local address may be among the remotes, so that all nodes can have the same list. */
static int
sort_remotes(const struct vn_port_spec *spec, struct vn_tunnel_ends *ends)
{
	struct vn_remote_addresses *remotes = &ends->remotes;
	unsigned int kept = 0;

	qsort(remotes->address, remotes->count, sizeof(*remotes->address),
	      vn_tunnel_address_compare);
	for (const struct in6_addr *each = remotes->address;
	     each < remotes->address + remotes->count; each++) {
		if (IN6_IS_ADDR_V4MAPPED(each) != IN6_IS_ADDR_V4MAPPED(&ends->local))
			return vn_section_reject(
				spec->section, NULL,
				"local= and remote= mix IPv4 and IPv6: use one of them");
		if (vn_tunnel_address_compare(each, &ends->local) &&
		    (kept == 0 || vn_tunnel_address_compare(each, &remotes->address[kept - 1])))
			remotes->address[kept++] = *each;
	}
	remotes->count = kept;
	return 0;
}

static int
parse(struct vn_port_spec *spec)
{
	const char *text = spec->name + strlen(PREFIX);
	struct vn_tunnel_ends *ends = spec->settings;
	const unsigned long vni = strtoul(text, NULL, 10);

	if (text[0] == '\0' || text[strspn(text, "0123456789")] != '\0' || vni >= VN_VXLAN_VNIS)
		return vn_section_reject(spec->section, NULL,
					 "use a VNI from 0 to %d, as in vxlan:5010",
					 VN_VXLAN_VNIS - 1);
	if (IN6_IS_ADDR_UNSPECIFIED(&ends->local))
		return vn_section_reject(
			spec->section, NULL,
			"add local=, with an address of the switch's kernel interface");
	snprintf(spec->device, sizeof(spec->device), PREFIX "%lu", vni);
	ends->vni = vni;
	ends->udp_port = ends->udp_port ?: VN_VXLAN_PORT;
	return sort_remotes(spec, ends);
}

static int
validate(const struct vn_port_spec *spec, bool late __rte_unused)
{
	return vn_port_policy.switching
		       ? 0
		       : vn_section_reject(
				 spec->section, NULL,
				 "a tunnel is for a switch: use vecnet-l2fwd --mode switch --kni");
}

static const char *
absence(const struct vn_port_spec *spec)
{
	const struct vn_tunnel_ends *ends = spec->settings;
	static __thread char text[256];
	char address[INET6_ADDRSTRLEN];

	vn_underlay_refresh();
	if (vn_underlay_has(&ends->local))
		return NULL;
	if (!vn_underlay_name())
		return "the switch's kernel interface is not in this namespace";
	snprintf(text, sizeof(text),
		 "%s does not have the address %s: add it with 'ip address add'",
		 vn_underlay_name(), vn_tunnel_address_text(&ends->local, address));
	return text;
}

static bool
shares_device(const struct vn_port_spec *a, const struct vn_port_spec *b)
{
	return !vn_tunnel_address_compare(&((const struct vn_tunnel_ends *)a->settings)->local,
					  &((const struct vn_tunnel_ends *)b->settings)->local);
}

/* Returns false while a worker is stuck. */
static bool
free_retired(struct vxlan *vxlan)
{
	static uint64_t retry_at;

	if (vxlan->retired && vn_now() >= retry_at) {
		if (vn_workers_probe() < 0) {
			free((void *)vxlan->retired);
			vxlan->retired = NULL;
		} else {
			retry_at = vn_now() + STUCK_RETRY;
		}
	}
	return !vxlan->retired;
}

static void
follow_underlay(struct vn_port *port)
{
	const uint64_t underlay = vn_underlay_refresh();
	const struct vn_tunnel *old = vn_tunnel_of(port);
	struct vxlan *vxlan = port->device;
	struct vn_tunnel *next = underlay != vxlan->underlay && free_retired(vxlan)
					 ? vn_tunnel_new(port->spec->settings, old)
					 : NULL;

	if (!next)
		return;
	vxlan->underlay = underlay;
	if (old && vn_tunnel_equal(old, next)) {
		free(next);
		return;
	}
	vxlan->shown.tunnel = next;
	vxlan->retired = old;
	free_retired(vxlan);
}

static void
poll_port(struct vn_port *port)
{
	struct vxlan *vxlan = port->device;
	uint32_t max_frame = UINT16_MAX;
	bool reachable = false;

	follow_underlay(port);

	const struct vn_tunnel *tunnel = vn_tunnel_of(port);

	for (const struct vn_remote *remote = tunnel->remotes;
	     remote < tunnel->remotes + tunnel->count; remote++) {
		reachable |= remote->hop.reach == VN_REACHABLE;
		max_frame = RTE_MIN(max_frame, remote->max_frame);
	}
	port->carrier = reachable;
	if (tunnel->count > 0)
		port->mtu = max_frame - RTE_ETHER_HDR_LEN;
	if (vxlan->warned_of_size || vn_port_counter(port, vn_vxlan_oversize) == 0)
		return;
	vxlan->warned_of_size = true;
	vn_log("%s: dropping frames that are too large for the underlay: give the tenants an MTU of %u, or raise the underlay's with --mtu and on the uplinks",
	       port->title, port->mtu);
}

static void
reconfigure(struct vn_port *port)
{
	((struct vxlan *)port->device)->underlay = 0;
	vn_port_poll(port);
}

static int
open_port(struct vn_port *port)
{
	port->device = calloc(1, sizeof(struct vxlan));
	vn_port_plan_logical(port);
	return port->device ? 0 : vn_no_memory();
}

/* The switch gives its queues their "burst". */
static int
start(struct vn_port *port)
{
	follow_underlay(port);
	return vn_tunnel_of(port) ? 0 : vn_no_memory();
}

static void
close_port(struct vn_port *port)
{
	struct vxlan *vxlan = port->device;

	if (vxlan) {
		free((void *)vxlan->shown.tunnel);
		free((void *)vxlan->retired);
	}
	free(vxlan);
}

static void
describe(const struct vn_port *port, json_t *object)
{
	const struct vn_tunnel *tunnel = vn_tunnel_of(port);
	json_t *remotes = json_array();
	char text[INET6_ADDRSTRLEN];

	for (const struct vn_remote *remote = tunnel->remotes;
	     remote < tunnel->remotes + tunnel->count; remote++)
		json_array_append_new(remotes,
				      json_pack("{s:s, s:s, s:o}", "address",
						vn_tunnel_address_text(&remote->address, text),
						"state", vn_remote_state(remote), "next_hop",
						remote->hop.reach == VN_REACHABLE
							? vn_json_mac(&remote->hop.mac)
							: json_null()));
	json_object_update_new(json_object_get(object, "vxlan"),
			       json_pack("{s:i, s:s, s:i, s:o}", "vni", tunnel->vni, "local",
					 vn_tunnel_address_text(&tunnel->local, text), "dstport",
					 tunnel->udp_port, "remotes", remotes));
}

const struct vn_port_type vn_vxlan_type = {
	.traits = {.logical = true, .is_tunnel = true, .always_waits = true},
	.prefix = PREFIX,
	.keys = keys,
	.settings_size = sizeof(struct vn_tunnel_ends),
	.parse = parse,
	.validate = validate,
	.absence = absence,
	.live_arguments = (const char *const[]){"local", "remote", "dstport", NULL},
	.shares_device = shares_device,
	.reconfigure = reconfigure,
	.open = open_port,
	.start = start,
	.close = close_port,
	.poll = poll_port,
	.describe = describe,
};
