/* SPDX-License-Identifier: BSD-3-Clause */
#include "changes.h"

#include <jansson.h>

#include "config/diff.h"
#include "display.h"
#include "port/pool.h"
#include "ports/discover.h"
#include "ports/ethdev/quirks.h"
#include "ports/types.h"

int
vn_ports_parse(const struct vn_settings *settings)
{
	int ret = 0;

	for (unsigned int i = 0; ret == 0 && i < settings->ports.count; i++) {
		struct vn_port_spec *spec = vn_port_spec_new(settings->ports.section[i],
							     settings->schema->port_keys_size);

		ret = spec ? vn_port_parse(spec, settings->schema) : vn_no_memory();
	}
	return ret;
}

int
vn_ports_validate(const struct vn_settings *settings)
{
	struct vn_section **ports = settings->ports.section;
	int ret = 0;

	for (unsigned int i = 0; ret == 0 && i < settings->ports.count; i++)
		ret = vn_port_validate(ports[i]->parsed, (struct vn_sections){i, ports});
	for (int i = 0; ret == 0 && i < settings->eal.count; i++)
		ret = vn_pcap_claim_files(settings->eal.word[i]);
	return ret;
}

int
vn_ports_open(struct vn_runtime *rt)
{
	struct vn_diff diff;
	struct vn_port *opened;
	int ret = vn_diff_make(&diff, (struct vn_sections){0}, rt->settings.ports)
			  ?: vn_ports_discover(&rt->settings);

	for (unsigned int i = 0; ret == 0 && i < diff.added.count; i++)
		ret = vn_port_open(&opened, diff.added.section[i]->parsed, VN_ANY_NUMBER);
	vn_diff_free(&diff);
	if (ret == 0 && vn_port_count == 0 && !rt->port_user)
		return vn_bad_input("no ports: the EAL found none; bind a NIC to vfio-pci, "
				    "or add one with --vdev or -i");
	VN_FOREACH_PORT (port)
		ret = ret ?: vn_port_plan(port);
	return ret;
}

/* The mbuf size that ports added later may need, unless their frames are chains. */
static uint32_t
room_for_later(void)
{
	const uint32_t mtu = vn_port_policy.switching ? vn_port_policy.mtu : 0;
	const uint32_t of_nic = mtu && rte_eal_has_pci() ? vn_room_for(mtu + VN_TWO_TAGS) : 0;
	const uint32_t room = RTE_MAX(vn_room_for(mtu), of_nic);

	return room > mtu ? RTE_MAX(room, vn_af_packet_room(mtu)) : room;
}

int
vn_ports_start(void)
{
	int ret = vn_pools_create(room_for_later());

	VN_FOREACH_PORT (port)
		ret = ret ?: vn_port_commit(port);
	VN_FOREACH_PORT (port)
		ret = ret ?: vn_port_start(port);
	return ret;
}

void
vn_ports_stop(void)
{
	VN_FOREACH_PORT (port)
		vn_port_stop(port);
}

static void
close_port(const struct vn_runtime *rt, struct vn_port *port)
{
	vn_port_stop(port);
	if (rt->port_user)
		rt->port_user->release(port);
	vn_port_close(port);
}

void
vn_ports_close(const struct vn_runtime *rt)
{
	for (unsigned int id = 0; id < vn_port_count; id++)
		if (vn_ports[id])
			close_port(rt, vn_ports[id]);
}

/* It takes the spec. */
static int
add_port(struct vn_runtime *rt, struct vn_port_spec *spec, json_t *answers)
{
	struct vn_port *port;
	int ret = vn_port_open(&port, spec, VN_ANY_NUMBER);

	if (ret == 0)
		ret = vn_port_plan(port) ?: vn_pool_share(port) ?: rt->port_user->prepare(port);
	if (ret == 0)
		ret = vn_port_commit(port) ?: vn_port_start(port);
	if (ret < 0) {
		if (port)
			close_port(rt, port);
		return ret;
	}
	vn_port_poll(port);
	rt->port_user->join(port);
	vn_log("%s is added as port %u", port->name, port->number);
	json_array_append_new(answers, vn_describe_port(rt, port));
	return 0;
}

static void
remove_port(struct vn_runtime *rt, struct vn_port *port, json_t *answers)
{
	struct vn_snapshot last;

	rt->port_user->leave(port);
	vn_port_stop(port);
	json_array_append_new(answers, vn_describe_port(rt, port));
	vn_log("port %u (%s) is deleted", port->number, port->name);
	vn_display_port(port);
	vn_stats_read(&port->stats, &last);
	vn_snapshot_add(&rt->removed, &last);
	rt->removed_ports++;
	close_port(rt, port);
}

static struct vn_port *
port_of(const struct vn_section *section)
{
	VN_FOREACH_PORT (port)
		if (port->spec->section == section)
			return port;
	return NULL;
}

/* It takes the specs of the added ports. Each port's last or first state goes in "answers". */
static int
apply(struct vn_runtime *rt, const struct vn_diff *diff, json_t *answers)
{
	int ret = vn_workers_check();

	for (unsigned int i = 0; ret == 0 && i < diff->removed.count; i++)
		remove_port(rt, port_of(diff->removed.section[i]), answers);
	for (unsigned int i = 0; i < diff->added.count; i++)
		if (ret == 0)
			ret = add_port(rt, diff->added.section[i]->parsed, answers);
		else
			vn_port_spec_free(diff->added.section[i]->parsed);
	return ret;
}

/* Make the running ports what they are, with one more or one less, and answer with that one. */
static int
change(const struct vn_request *request, struct vn_section *more, const struct vn_port *less)
{
	struct vn_section *now[VN_MAX_PORTS], *next[VN_MAX_PORTS + 1];
	struct vn_sections running = {0, now}, wanted = {0, next};
	json_t *answers = json_array();
	struct vn_diff diff;
	int ret;

	VN_FOREACH_PORT (port) {
		now[running.count++] = port->spec->section;
		if (port != less)
			next[wanted.count++] = port->spec->section;
	}
	if (more)
		next[wanted.count++] = more;
	ret = vn_diff_make(&diff, running, wanted) ?: apply(request->rt, &diff, answers);
	if (ret == 0)
		ret = vn_answer(request, json_incref(json_array_get(answers, 0)));
	vn_diff_free(&diff);
	json_decref(answers);
	return ret;
}

static int
add_command(const struct vn_request *request)
{
	const char *text = request->arguments[0];
	struct vn_section *section;
	int ret;

	if (strlen(text) >= VN_MAX_PORT_TEXT)
		return vn_bad_input("the port's text is too long: use under %d bytes",
				    VN_MAX_PORT_TEXT);
	section = vn_section_of_port(text, "", (struct vn_location){0});
	if (!section || !vn_port_spec_new(section, request->rt->settings.schema->port_keys_size))
		return vn_no_memory();
	ret = vn_port_parse(section->parsed, request->rt->settings.schema)
		      ?: vn_port_validate_late(section->parsed);
	if (ret < 0)
		vn_port_spec_free(section->parsed);
	return ret ?: change(request, section, NULL);
}

static int
delete_command(const struct vn_request *request)
{
	struct vn_port *port;
	const int ret = vn_port_lookup(request->arguments[0], &port);

	if (ret < 0)
		return ret;
	if (port->made_by)
		return vn_bad_input("%s lasts as long as the switch: restart without %s",
				    port->name, port->made_by);
	return change(request, NULL, port);
}

const struct vn_command vn_port_commands[] = {
	{"port add", 1, 1, add_command},
	{"port del", 1, 1, delete_command},
	{0},
};
