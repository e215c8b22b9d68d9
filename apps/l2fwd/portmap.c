/* SPDX-License-Identifier: BSD-3-Clause */
#include <ctype.h>

#include "l2fwd.h"

static const char *
skip(const char *text, char expected)
{
	if (!text)
		return NULL;
	text += strspn(text, " ");
	return *text == expected ? text + 1 : NULL;
}

static const char *
scan_port(const char *text, unsigned long *number)
{
	char *end;

	if (!text)
		return NULL;
	text += strspn(text, " ");
	*number = strtoul(text, &end, 0);
	return isdigit((unsigned char)*text) && *number < VN_MAX_PORTS ? end : NULL;
}

bool
portmap_parse(struct vn_value *value)
{
	struct portmap *map = value->field;
	const char *at = value->text;

	*map = (struct portmap){0};
	do {
		unsigned long a = 0, b = 0;

		at = scan_port(skip(at, '('), &a);
		at = skip(scan_port(skip(at, ','), &b), ')');
		if (!at)
			return vn_reject(value, "use pairs of port numbers, such as (0,1),(2,3)");
		if (map->paired[a] || map->paired[b])
			return vn_reject(value, "port %lu is in two pairs: give it one",
					 map->paired[a] ? a : b);
		map->paired[a] = map->paired[b] = true;
		map->peer[a] = b;
		map->peer[b] = a;
		at += strspn(at, " ,");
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
