/* SPDX-License-Identifier: BSD-3-Clause */

/* Ports that come and go while the workers run. */
#include <rte_dev.h>

#include "runtime.h"

static void
release_device(const struct vn_port *port)
{
	struct rte_eth_dev_info info;

	if (rte_eth_dev_info_get(port->id, &info) < 0)
		return;
	rte_eth_dev_close(port->id);
	/* One PCI function can have several ports. */
	if (rte_eth_find_next_of(0, info.device) == RTE_MAX_ETHPORTS)
		rte_dev_remove(info.device);
}

/* A link's prefix may be in any case. */
static bool
is_same_name(const char *name, const struct vn_port_spec *spec)
{
	const size_t prefix = spec->kind == VN_PORT_VECRING ? strcspn(spec->name, ":") : 0;

	return strncasecmp(name, spec->name, prefix) == 0 &&
	       strcmp(name + prefix, spec->name + prefix) == 0;
}

static int
check(const struct vn_runtime *rt, const struct vn_port_spec *spec)
{
	VN_FOREACH_PORT (port, rt)
		if (is_same_name(port->name, spec))
			return vn_bad_input("%s is port %u already: delete it first", spec->name,
					    port->number);
	if (spec->kind == VN_PORT_PCI && !rte_eal_has_pci())
		return vn_bad_input("%s: this program was started without PCI: restart it with a "
				    "PCI port, or with EAL arguments",
				    spec->name);
	return vn_pcap_port_check_late(spec);
}

int
vn_port_add(struct vn_runtime *rt, const struct vn_port_spec *spec,
	    int (*accept)(struct vn_port *port, void *context), void *context,
	    struct vn_port **result)
{
	struct vn_port *port;
	int ret = check(rt, spec);

	if (ret < 0)
		return ret;
	port = vn_port_new(rt);
	ret = port ? vn_port_probe(rt, port, spec) : -EINVAL;
	if (ret < 0)
		return ret;

	ret = vn_port_plan(rt, port);
	if (ret == 0)
		ret = vn_pool_share(rt, port);
	if (ret == 0)
		ret = accept(port, context);
	if (ret == 0)
		ret = vn_pcap_port_commit(port);
	if (ret == 0)
		ret = vn_port_start(rt, port);
	if (ret < 0) {
		vn_port_stop(port);
		release_device(port);
		return ret;
	}
	vn_port_update_link(port);
	vn_port_publish(rt, port);
	*result = port;
	return 0;
}

void
vn_port_remove(struct vn_runtime *rt, struct vn_port *port)
{
	struct vn_snapshot last;

	vn_port_stop(port);
	vn_snapshot_take(rt, &last);
	vn_display_port(rt, &last, port - rt->ports);
	vn_snapshot_retire(rt, port);
	release_device(port);
}
