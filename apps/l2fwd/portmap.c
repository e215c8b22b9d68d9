/* SPDX-License-Identifier: BSD-3-Clause */
#include "l2fwd.h"

bool
portmap_parse(struct vn_value *value)
{
	struct portmap *map = value->field;
	const char *at = value->text;

	*map = (struct portmap){0};
	do {
		unsigned long pair[2] = {0};
		const unsigned int count = vn_scan_tuple(&at, pair, RTE_DIM(pair));
		const unsigned long a = pair[0], b = pair[1];

		if (count != 2 || a >= VN_MAX_PORTS || b >= VN_MAX_PORTS)
			return vn_reject(value, "use pairs of port numbers, such as (0,1),(2,3)");
		if (map->paired[a] || map->paired[b])
			return vn_reject(value, "port %lu is in two pairs: give it one",
					 map->paired[a] ? a : b);
		map->paired[a] = map->paired[b] = true;
		map->peer[a] = b;
		map->peer[b] = a;
	} while (*at != '\0');
	return true;
}

int
portmap_resolve(const struct portmap *map, struct vn_runtime *rt, struct vn_port *outputs[])
{
	struct vn_port *by_number[VN_MAX_PORTS] = {0}, *single = NULL;

	for (unsigned int i = 0; i < rt->port_count; i++)
		by_number[rt->ports[i].number] = &rt->ports[i];
	for (unsigned int number = 0; number < VN_MAX_PORTS; number++)
		if (map->paired[number] && !by_number[number])
			return vn_bad_input("--portmap names port %u, which is not in use: "
					    "add it with -p or -i, or correct the map",
					    number);

	for (unsigned int i = 0; i < rt->port_count; i++) {
		struct vn_port *port = &rt->ports[i];

		if (map->paired[port->number]) {
			outputs[i] = by_number[map->peer[port->number]];
		} else if (single) {
			outputs[i] = single;
			outputs[single - rt->ports] = port;
			single = NULL;
		} else {
			outputs[i] = single = port;
		}
	}
	return 0;
}
