/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The answer to "fdb show". The entries are copied under the control lock, and put into words a few
 * at a time afterwards, one on each line. All at once, a million would take over 100 MB.
 */
#include <jansson.h>

#include "app/json.h"
#include "table.h"
#include "tunnel.h"
#include "util/text.h"

#define ENTRIES_IN_PIECE 1024

struct listing {
	struct vn_sequel sequel;
	struct {
		unsigned int number;
		char *name, *label; /* as JSON */
	} ports[VN_MAX_PORTS];
	size_t count, written;
	struct listed {
		uint64_t key;
		uint32_t age;
		uint16_t port;
		bool is_static;
		struct in6_addr remote; /* behind a tunnel; or zeros */
	} entries[];
};

static bool
write_piece(struct vn_sequel *sequel, FILE *piece)
{
	struct listing *listing = container_of(sequel, struct listing, sequel);
	const size_t end = RTE_MIN(listing->count, listing->written + ENTRIES_IN_PIECE);

	for (; listing->written < end; listing->written++) {
		const struct listed *listed = &listing->entries[listing->written];
		const unsigned int index = listed->port;
		uint8_t mac[RTE_ETHER_ADDR_LEN];

		fdb_mac(listed->key, mac);
		fprintf(piece,
			"%s\n{\"mac\": \"" VN_MAC_FORMAT "\", \"vlan\": %u, \"port\": %u, "
			"\"name\": %s, \"label\": %s, \"static\": %s, \"age\": %u",
			listing->written ? "," : "", VN_MAC_BYTES(mac), fdb_vlan(listed->key),
			listing->ports[index].number, listing->ports[index].name,
			listing->ports[index].label ?: "null", listed->is_static ? "true" : "false",
			listed->age);
		if (!IN6_IS_ADDR_UNSPECIFIED(&listed->remote))
			fprintf(piece, ", \"remote\": \"%s\"",
				vn_tunnel_address_text(&listed->remote,
						       (char[INET6_ADDRSTRLEN]){0}));
		fputc('}', piece);
	}
	if (end == listing->count)
		fputs("]}", piece);
	return end < listing->count;
}

static void
free_listing(struct vn_sequel *sequel)
{
	struct listing *listing = container_of(sequel, struct listing, sequel);

	for (unsigned int i = 0; i < VN_MAX_PORTS; i++) {
		free(listing->ports[i].name);
		free(listing->ports[i].label);
	}
	free(listing);
}

static char *
encode(json_t *value)
{
	char *text = json_dumps(value, JSON_ENCODE_ANY);

	json_decref(value);
	return text;
}

static struct in6_addr
find_remote(const struct vswitch *sw, struct fdb_slot slot)
{
	const struct vn_port *port = vn_ports[fdb_port(slot.entry)];
	const struct vn_remote *remote = NULL;
	uint8_t mac[sizeof(uint64_t)] = {0};

	if (port->type->traits.is_tunnel) {
		fdb_mac(fdb_key_of(&sw->fdb, slot), mac);
		remote = tunnel_remote_of(sw, port, vn_tunnel_of(port), mac);
	}
	return remote ? remote->address : in6addr_any;
}

int
table_list(const struct vswitch *sw, struct table_filter filter, const struct vn_request *request)
{
	/* Only the pages that get entries cost anything. */
	const size_t most = sw->fdb.size + VN_MAX_PORTS * MAX_STATIC_MACS;
	struct listing *listing = calloc(1, sizeof(*listing) + most * sizeof(struct listed));
	struct fdb_slot slot;

	if (!listing)
		return vn_no_memory();
	listing->sequel = (struct vn_sequel){.write = write_piece, .free = free_listing};
	VN_FOREACH_PORT (port) {
		listing->ports[port->id].number = port->number;
		listing->ports[port->id].name = encode(vn_json_text(port->name));
		listing->ports[port->id].label = encode(vn_json_label(port));
	}
	for (size_t cursor = 0;
	     listing->count < most && (slot = fdb_next(&sw->fdb, &cursor)).entry;) {
		const bool is_static = fdb_is_static(slot);

		if (table_filter_passes(filter, slot.entry) &&
		    listing->ports[fdb_port(slot.entry)].name)
			listing->entries[listing->count++] = (struct listed){
				fdb_key_of(&sw->fdb, slot),
				is_static ? 0 : fdb_age(&sw->fdb, slot) * FDB_TICK_MS / 1000,
				fdb_port(slot.entry), is_static, find_remote(sw, slot)};
	}
	fprintf(request->answer,
		"{\"size\": %u, \"learned\": %u, \"aged\": %" PRIu64 ", \"entries\": [",
		sw->fdb.size, sw->fdb.learned, table_aged());
	*request->sequel = &listing->sequel;
	return 0;
}
