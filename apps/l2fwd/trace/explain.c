/* SPDX-License-Identifier: BSD-3-Clause */
#include "explain.h"

#include <arpa/inet.h>

#include "config/edit.h"
#include "ports/bond/bond.h"
#include "ports/netdev/netdev.h"
#include "switch/ingress.h"
#include "switch/run.h"
#include "switch/tunnel.h"
#include "tenant/claims.h"
#include "util/text.h"

#define MOST_WITHHELD 3

/* One drop, and all that its explanation may need. */
struct scene {
	FILE *out;
	const struct vswitch *sw;
	const struct event *event;
	const uint8_t *frame;
	const struct vn_port *port; /* that dropped it */
	const struct port_keys *keys;
};

const struct member *
event_member(const struct vswitch *sw, const struct event *event, unsigned int number)
{
	const struct member *found = number < VN_MAX_PORTS ? sw->members[number] : NULL;

	/* A port's id is nearly always its number. */
	if (!found || found->port->number != number) {
		found = NULL;
		FOREACH_MEMBER (member, sw)
			found = member->port->number == number ? member : found;
	}
	return found && found->since <= event->time ? found : NULL;
}

static void
print_port(FILE *out, const struct vn_port *port)
{
	fprintf(out, "port %u (%.*s)", port->number, VN_MAX_PORT_NAME,
		port->spec->label ?: port->name);
}

void
explain_port(FILE *out, const struct vswitch *sw, const struct event *event, unsigned int number)
{
	const struct member *member = event_member(sw, event, number);

	if (member)
		print_port(out, member->port);
	else
		fprintf(out, "port %u (deleted)", number);
}

static bool
is_tunnel(const struct member *member)
{
	return member && member->port->spec->type->traits.is_tunnel;
}

/* Whether this output had the frame from a tunnel, with that one's headers on it. */
static bool
is_underlay_for(const struct vswitch *sw, const struct event *event, const struct member *output)
{
	const uint16_t vlan = event->finding.vlan;
	bool tunnelled = false;

	for (unsigned int i = 0; i < event->output_count; i++)
		tunnelled |= is_tunnel(event_member(sw, event, event->outputs[i].port));
	if (output && output->rules->in_bond)
		output = sw->members[output->rules->in_bond->bond->port->id];
	return tunnelled && output && !is_tunnel(output) && output->rules->untagged != vlan &&
	       !(vlan != NO_VLAN && vlan_set_has(&output->rules->tagged, vlan));
}

void
explain_output(FILE *out, const struct vswitch *sw, const struct event *event, unsigned int number)
{
	const struct member *output = event_member(sw, event, number);

	explain_port(out, sw, event, number);
	if (is_underlay_for(sw, event, output))
		fputs(" as the underlay", out);
	else if (output && output->rules->in_bond)
		fputs(" for its bond", out);
}

/* A host that is known in another VLAN is the surest sign of a wrong one. */
static void
look_elsewhere(FILE *out, const struct vswitch *sw, const struct event *event)
{
	FOREACH_MEMBER (member, sw) {
		const uint16_t vlan = member->rules->untagged;
		const uint64_t entry =
			vlan == NO_VLAN || vlan == event->finding.vlan
				? 0
				: fdb_find(&sw->fdb, fdb_key(vlan, event_frame(event))).entry;

		if (entry && vn_ports[fdb_port(entry)]) {
			fputs(", but ", out);
			print_port(out, vn_ports[fdb_port(entry)]);
			fprintf(out, " has it in VLAN %u", vlan);
			return;
		}
	}
}

void
explain_table(FILE *out, const struct vswitch *sw, const struct event *event)
{
	static const char *const answers[] = {
		"not asked",       "not asked, since xconnect= decides",
		"a group address", "unknown",
		"learned on ",     "static on "};

	fputs(answers[event->finding.table], out);
	if (event->finding.table >= TABLE_LEARNED)
		explain_port(out, sw, event, event->finding.host);
	else if (event->finding.table == TABLE_UNKNOWN)
		look_elsewhere(out, sw, event);
}

/* "KEY=VALUE", as it was written. */
static void
print_key(const struct scene *scene, const char *key)
{
	char *value = vn_section_value(scene->port->spec->section, key);

	fprintf(scene->out, "%s=%.200s", key, value ?: "");
	free(value);
}

static void
explain_vlan(const struct scene *scene)
{
	const uint16_t vlan = scene->event->finding.vlan, own = port_keys_untagged(scene->keys);

	if (vlan == NO_VLAN) {
		fputs("it has no VLAN tag, and the port takes only tagged frames: tag it, or set vlan=",
		      scene->out);
	} else if (scene->event->finding.table != TABLE_NOT_ASKED) {
		fputs("it has a second tag behind one that is only a priority: send it untagged",
		      scene->out);
	} else if (!scene->keys->trunk.given && !scene->keys->vlan.given) {
		fprintf(scene->out,
			"it is tagged %u, which a tunnel carries, and this port is the tunnels' underlay: send it through the tunnel",
			vlan);
	} else if (!scene->keys->trunk.given) {
		fprintf(scene->out,
			"it is tagged %u, and this is an access port in VLAN %u: send it untagged, or set trunk=%u",
			vlan, own, vlan);
	} else {
		fprintf(scene->out, "it is tagged %u, which is not in the port's ", vlan);
		print_key(scene, "trunk");
		fputs(": add it there", scene->out);
	}
}

static void
explain_spoofed(const struct scene *scene)
{
	const struct claim claim =
		scene->keys->ips.count > 0
			? claims_check(scene->keys, scene->frame, scene->event->stored_len)
			: (struct claim){0};
	const uint8_t *mac =
		claim.verdict == CLAIM_MAC ? claim.address : scene->frame + RTE_ETHER_ADDR_LEN;
	char text[INET6_ADDRSTRLEN];
	struct in6_addr address;

	if (claim.verdict == CLAIM_MALFORMED) {
		fputs("its headers are cut short or split, so ip= cannot tell what it claims",
		      scene->out);
	} else if (claim.verdict == CLAIM_PERMITTED || claim.verdict == CLAIM_MAC) {
		fprintf(scene->out,
			"check-source is on, and " VN_MAC_FORMAT " is not in the port's ",
			VN_MAC_BYTES(mac));
		print_key(scene, "static");
		fputs(" for this VLAN: correct the sender, or add it there", scene->out);
	} else {
		memcpy(&address, claim.address, claim.family == AF_INET ? 4 : 16);
		fprintf(scene->out, "it claims %s%s, which is not in the port's ",
			claim.verdict == CLAIM_ROUTER ? "to be the router " : "",
			inet_ntop(claim.family, &address, text, sizeof(text)));
		print_key(scene, "ip");
		fputs(": correct the sender, or add it there", scene->out);
	}
}

static void
explain_denied(const struct scene *scene)
{
	if (scene->keys->bpdu_guard && is_bpdu(scene->frame)) {
		fputs("it is for a spanning tree, and the port has bpdu-guard", scene->out);
	} else if (scene->keys->allow.filter &&
		   allow_check(&scene->keys->allow, scene->frame, scene->event->stored_len) ==
			   ALLOW_HIDDEN) {
		fputs("its headers are cut short or split, so allow= cannot see them", scene->out);
	} else {
		fputs("it does not match the port's ", scene->out);
		print_key(scene, "allow");
	}
}

/* Why a port other than the input does not take the frame. */
static void
explain_obstacle(const struct scene *scene, const struct vn_port *other)
{
	const struct port_keys *keys = port_keys(other);

	print_port(scene->out, other);
	if (keys->disabled)
		fprintf(scene->out, " is disabled: run 'vecnet-ctl port set %u no-disabled'",
			other->number);
	else if (keys->isolated && scene->keys->isolated)
		fputs(" is isolated, as this port is", scene->out);
	else if (keys->uplink && scene->keys->uplink)
		fputs(" is an uplink, as this port is", scene->out);
	else if (other->spec->type->traits.is_tunnel || scene->port->spec->type->traits.is_tunnel)
		fputs(" and this port are a tunnel and its underlay, which do not forward to each other",
		      scene->out);
	else
		fputs(" was being changed", scene->out);
}

static bool
is_neighbour(const struct scene *scene, const struct member *member)
{
	const uint16_t vlan = scene->event->finding.vlan;
	const struct rules *rules = member->rules;

	return member->port != scene->port && rules->keys && !rules->wired &&
	       (rules->untagged == vlan || (vlan != 0 && vlan_set_has(&rules->tagged, vlan)));
}

void
explain_withheld(FILE *out, const struct vswitch *sw, const struct event *event,
		 const char *separator)
{
	const struct member *input = event_member(sw, event, event->finding.input);
	unsigned int count = 0;

	if (!input || !input->rules->keys || event->output_count == 0 ||
	    event->finding.host != NO_PORT)
		return;

	const struct scene scene = {
		out, sw, event, event_frame(event), input->port, port_keys(input->port)};

	FOREACH_MEMBER (member, sw) {
		if (!is_neighbour(&scene, member) ||
		    (member->rules->in_service &&
		     !set_has(input->rules->barred, member->port->id)) ||
		    ++count > MOST_WITHHELD)
			continue;
		fputs(count == 1 ? separator : "; ", out);
		explain_obstacle(&scene, member->port);
	}
	if (count > MOST_WITHHELD)
		fprintf(out, "; and %u more", count - MOST_WITHHELD);
}

static void
explain_empty_vlan(const struct scene *scene)
{
	const uint16_t vlan = scene->event->finding.vlan;

	FOREACH_MEMBER (member, scene->sw) {
		if (is_neighbour(scene, member)) {
			fprintf(scene->out, "no other port of VLAN %u can take it; ", vlan);
			explain_obstacle(scene, member->port);
			return;
		}
	}
	fprintf(scene->out,
		"no other port is in VLAN %u: correct this port's vlan= or trunk=, or another's",
		vlan);
}

static void
explain_no_output(const struct scene *scene)
{
	const struct finding *finding = &scene->event->finding;
	const struct member *host = event_member(scene->sw, scene->event, finding->host);

	if (host && host->port == scene->port) {
		fputs("its destination is on the port that it came from", scene->out);
	} else if (host) {
		explain_obstacle(scene, host->port);
	} else if (finding->table == TABLE_WIRED) {
		fputs("the port of its ", scene->out);
		print_key(scene, "xconnect");
		fputs(" has been deleted: add it again, or set no-xconnect", scene->out);
	} else if (is_link_local(scene->frame) && scene->port->id != scene->sw->host) {
		fputs("it is for the switch itself, which has no kernel interface in its VLAN",
		      scene->out);
	} else {
		explain_empty_vlan(scene);
	}
}

static void
explain_limit(const struct scene *scene, const char *key)
{
	fputs("the port is over its ", scene->out);
	print_key(scene, key);
	fputs(": send less, or raise that or rate-burst=", scene->out);
}

static void
explain_unresolved(const struct scene *scene)
{
	const struct vn_tunnel *tunnel = vn_tunnel_of(scene->port);
	const struct vn_remote *remote =
		tunnel_remote_of(scene->sw, scene->port, tunnel, scene->frame);
	const char *obstacle = tunnel_obstacle(scene->sw, tunnel);
	char text[INET6_ADDRSTRLEN];

	for (unsigned int i = 0; !remote && i < tunnel->count; i++)
		if (tunnel->remotes[i].hop.reach != VN_REACHABLE)
			remote = &tunnel->remotes[i];
	if (obstacle)
		fputs(obstacle, scene->out);
	else if (!remote || remote->hop.reach == VN_REACHABLE)
		fputs("there was no way to the remote then, and there is now", scene->out);
	else
		fprintf(scene->out,
			"the kernel cannot reach %s (%s): see 'ip route get' and 'ip neighbour'",
			vn_tunnel_address_text(&remote->address, text), vn_remote_state(remote));
}

/* The reasons that need no more than a sentence. */
static const char *
plain_words(const struct scene *scene, vn_counter_t drop)
{
	const bool link = scene->port->type->traits.lossless;
	const struct {
		vn_counter_t drop;
		const char *words;
	} table[] = {
		{drop_malformed,
		 "it is too short for its header, or its source is a group address"},
		{drop_reflected, "the switch flooded it, and it has come back by another uplink"},
		{drop_disabled, "the port is disabled: set no-disabled"},
		{drop_no_buffer, "the switch had no buffer for it"},
		{vn_tx_link_down,
		 link ? "the link has no peer: start its program, and see 'vecnet-ctl links'"
		      : "the port has no carrier: check its cable, and that its far end is up"},
		{vn_tx_full,
		 link ? "the link's ring is full: its peer has stopped reading, or is too slow"
		      : "the port's queue is full: it is sent more than it can carry"},
		{vn_vxlan_unlisted, "its sender is not in the tunnel's remote=: add it there"},
		{vn_vxlan_malformed, "its tunnel headers have a wrong length or checksum"},
		{vn_tx_errors,
		 "the port took it and could not send it: its far end may have a smaller MTU"},
		{vn_punt_limited,
		 "its class is over its limit for the kernel, or is off: see --punt"},
		{vn_punt_full, "the kernel is not keeping up with its class"},
		{vn_kni_down, "the kernel's interface is down: run 'ip link set' to bring it up"},
	};

	for (size_t i = 0; i < RTE_DIM(table); i++)
		if (table[i].drop == drop)
			return table[i].words;
	return "see the manual's list of drops";
}

void
explain_drop(FILE *out, const struct vswitch *sw, const struct event *event, struct outcome outcome)
{
	const struct member *member = event_member(sw, event, outcome.port);
	const vn_counter_t drop = outcome.drop;

	if (!member) {
		fputs("the port has been deleted since", out);
		return;
	}

	const struct scene scene = {
		out, sw, event, event_frame(event), member->port, port_keys(member->port)};

	if (drop == vn_rx_oversize || drop == vn_tx_oversize)
		fprintf(out,
			"its %u bytes%s are over the port's MTU of %u: lower the sender's MTU, or raise the switch's --mtu or the interface's own",
			event->len,
			is_underlay_for(sw, event, member) ? " and a tunnel's headers" : "",
			member->port->mtu);
	else if (drop == vn_tx_link_down && vn_port_waits(member->port))
		fprintf(out, "the port is waiting: %s", member->port->absence);
	else if (drop == vn_tx_link_down && vn_bond_of(member->port))
		fputs("the bond has no member in use: see their states in 'vecnet-ctl port list'",
		      out);
	else if (drop == vn_bond_inactive)
		fprintf(out, "its bond is not using this member, whose state is '%s'",
			vn_bond_member_state(member->port));
	else if (drop == vn_vxlan_oversize)
		fprintf(out,
			"with its tunnel headers it is too large for the underlay: lower the sender's MTU to %u, or raise the underlay's",
			member->port->mtu);
	else if (drop == vn_vxlan_unresolved && !vn_port_waits(member->port))
		explain_unresolved(&scene);
	else if (drop == drop_vlan)
		explain_vlan(&scene);
	else if (drop == drop_spoofed)
		explain_spoofed(&scene);
	else if (drop == drop_denied)
		explain_denied(&scene);
	else if (drop == drop_no_output || drop == drop_isolated)
		explain_no_output(&scene);
	else if (drop == drop_policed || drop == drop_flood_limited)
		explain_limit(&scene, drop == drop_policed ? "rate" : "flood-rate");
	else
		fputs(plain_words(&scene, drop), out);
}
