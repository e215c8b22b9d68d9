/* SPDX-License-Identifier: BSD-3-Clause */
#include "portmap.h"

bool
portmap_parse(struct vn_value *value)
{
	struct portmap *map = value->field;
	const char *at = value->text;

	*map = (struct portmap){.given = true};
	do {
		unsigned long pair[2] = {0};
		const unsigned int count = vn_scan_tuple(&at, pair, RTE_DIM(pair));
		const unsigned long a = pair[0], b = pair[1];

		if (count != 2 || a >= VN_MAX_DEVICES || b >= VN_MAX_DEVICES)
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
portmap_resolve(const struct portmap *map, struct vn_port *outputs[VN_MAX_DEVICES])
{
	struct vn_port *by_number[VN_MAX_DEVICES] = {0}, *single = NULL;

	for (unsigned int i = 0; i < vn_port_count; i++)
		by_number[vn_ports[i]->number] = vn_ports[i];
	for (unsigned int number = 0; number < VN_MAX_DEVICES; number++)
		if (map->paired[number] && !by_number[number])
			return vn_bad_option("portmap",
					     "--portmap names port %u, which is not in use: "
					     "add it with -p or -i, or correct the map",
					     number);

	for (unsigned int i = 0; i < vn_port_count; i++) {
		struct vn_port *port = vn_ports[i];

		if (map->paired[port->number]) {
			outputs[i] = by_number[map->peer[port->number]];
		} else if (single) {
			outputs[i] = single;
			outputs[single->id] = port;
			single = NULL;
		} else {
			outputs[i] = single = port;
		}
	}
	return 0;
}
