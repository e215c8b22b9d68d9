/* SPDX-License-Identifier: BSD-3-Clause */
#include "lifecycle.h"

#include <rte_eal.h>

#include "port/pool.h"
#include "ports/bond/bond.h"
#include "ports/discover.h"
#include "ports/ethdev/quirks.h"
#include "ports/types.h"

int
vn_ports_parse(const struct vn_settings *settings)
{
	int ret = 0;

	for (unsigned int i = 0; ret == 0 && i < settings->ports.count; i++) {
		struct vn_port_spec *spec =
			vn_port_spec_new(settings->ports.section[i], settings->schema);

		ret = spec ? vn_port_parse(spec) : vn_no_memory();
	}
	return ret;
}

int
vn_ports_validate(const struct vn_settings *settings)
{
	struct vn_specs earlier = {0};
	int ret = 0;

	for (unsigned int i = 0; ret == 0 && i < settings->ports.count; i++) {
		struct vn_port_spec *spec = settings->ports.section[i]->parsed;

		ret = vn_port_identify(spec, &earlier) ?: vn_port_validate(spec, false);
		earlier.spec[earlier.count++] = spec;
	}

	/* A switch checks these with the ports that its state adds. */
	if (ret == 0 && !vn_port_policy.switching)
		ret = vn_bonds_validate(&earlier);
	for (int i = 0; ret == 0 && i < settings->eal.count; i++)
		ret = vn_pcap_claim_files(settings->eal.word[i]);
	return ret;
}

int
vn_ports_open(struct vn_runtime *rt)
{
	const struct vn_sections *named = &rt->settings.ports;
	struct vn_port *opened;
	int ret = vn_ports_discover(&rt->settings);

	for (unsigned int i = 0; ret == 0 && i < named->count; i++)
		ret = vn_port_open(&opened, named->section[i]->parsed, VN_ANY_NUMBER);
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

	return RTE_MAX(vn_room_for(mtu), of_nic);
}

static void
take_device(const struct vn_runtime *rt, struct vn_port *port)
{
	rt->port_user->leave(port);
	vn_port_stop(port);
	rt->port_user->release(port);
	vn_port_close_device(port);
}

void
vn_port_detach(const struct vn_runtime *rt, struct vn_port *port)
{
	take_device(rt, port);
	if (vn_port_plan(port) == 0)
		vn_port_start(port);
}

/* Have the port wait after an error. Returns that, unless the port outlasts errors. */
static int
set_aside(const struct vn_runtime *rt, struct vn_port *port, int error)
{
	if (error == 0)
		return 0;
	vn_port_detach(rt, port);
	snprintf(port->absence, sizeof(port->absence), "%s", vn_last_error()->text);
	return port->spec->restored ? 0 : error;
}

static int
take_step(const struct vn_runtime *rt, int (*step)(struct vn_port *port))
{
	int ret = 0;

	VN_FOREACH_PORT (port)
		ret = ret
			      ?: rt->port_user && port->spec->restored
				 ? set_aside(rt, port, step(port))
				 : step(port);
	return ret;
}

int
vn_ports_start(struct vn_runtime *rt)
{
	int ret = vn_pools_create(room_for_later());

	VN_FOREACH_PORT (port)
		if (ret == 0 && rt->port_user && !port->send_only)
			ret = rt->port_user->prepare(port);
	ret = ret ?: take_step(rt, vn_port_commit) ?: take_step(rt, vn_port_start);
	rt->ports_started = ret == 0;
	if (ret == 0 && rt->port_user)
		rt->port_user->update();
	return ret;
}

void
vn_ports_stop(void)
{
	/* While its members can still tell their partners. */
	VN_FOREACH_PORT (port)
		vn_bond_leave(port);
	VN_FOREACH_PORT (port)
		vn_port_stop(port);
}

void
vn_port_discard(const struct vn_runtime *rt, struct vn_port *port)
{
	vn_port_stop(port);
	if (rt->port_user) {
		rt->port_user->release(port);
		rt->port_user->forget(port);
	}
	vn_port_close(port);
}

void
vn_ports_close(const struct vn_runtime *rt)
{
	for (unsigned int id = 0; id < vn_port_count; id++)
		if (vn_ports[id])
			vn_port_discard(rt, vn_ports[id]);
}

int
vn_port_bring_up(const struct vn_runtime *rt, struct vn_port *port)
{
	int ret = vn_port_plan(port);

	if (ret < 0 || !rt->ports_started)
		return ret;
	ret = vn_pool_share(port) ?: rt->port_user->prepare(port) ?: vn_port_commit(port) ?: vn_port_start(port);
	if (ret == 0)
		vn_port_poll(port);
	return ret;
}

int
vn_port_attach(const struct vn_runtime *rt, struct vn_port *port)
{
	take_device(rt, port);
	return set_aside(rt, port, vn_port_open_device(port) ?: vn_port_bring_up(rt, port));
}
