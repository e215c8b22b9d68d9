/* SPDX-License-Identifier: BSD-3-Clause */
#include <string.h>

#include "ctl.h"

static long long
all_drops(const json_t *port)
{
	const json_t *count;
	const char *reason;
	long long sum = 0;

	json_object_foreach (json_object_get(port, "drops"), reason, count)
		sum += json_integer_value(count);
	return sum;
}

/* As they would be typed. */
static void
add_keys(struct table *table, const json_t *port)
{
	const json_t *vlan = json_object_get(port, "vlan");
	const char *trunk = text_at(port, "trunk");
	const bool plain = json_is_integer(vlan) && json_integer_value(vlan) == 0 &&
			   strcmp(trunk, "1-4094") == 0;
	char untagged[32] = "";

	if (json_is_integer(vlan) && !plain)
		snprintf(untagged, sizeof(untagged), " vlan=%lld", number_at(port, "vlan"));

	char keys[256];

	snprintf(keys, sizeof(keys), "%s%s%s%s%s",
		 json_is_true(json_object_get(port, "uplink")) ? " uplink" : "",
		 json_is_true(json_object_get(port, "check_source")) ? " check-source" : "",
		 untagged, *trunk && !plain ? " trunk=" : "", plain ? "" : trunk);
	table_cell(table, "%s", keys + (keys[0] == ' '));
}

void
show_ports(const json_t *answer)
{
	struct table table;
	const json_t *port;
	size_t i;

	table_begin(&table, "rllrrrrl", "port\tname\tlink\treceived\tsent\tdropped\tMACs\tkeys");
	json_array_foreach (json_object_get(answer, "ports"), i, port) {
		table_cell(&table, "%lld", number_at(port, "port"));
		table_cell(&table, "%s", text_at(port, "name"));
		table_cell(&table, "%s", text_at(port, "link"));
		table_cell(&table, "%lld", number_at(port, "rx_packets"));
		table_cell(&table, "%lld", number_at(port, "tx_packets"));
		table_cell(&table, "%lld", all_drops(port));
		table_cell(&table, json_object_get(port, "macs") ? "%lld" : "-",
			   number_at(port, "macs"));
		add_keys(&table, port);
	}
	table_end(&table, stdout);
}

void
show_added(const json_t *answer)
{
	printf("added port %lld\n", number_at(answer, "port"));
}

void
show_deleted(const json_t *answer)
{
	printf("deleted port %lld, which received %lld frames, sent %lld and dropped %lld\n",
	       number_at(answer, "port"), number_at(answer, "rx_packets"),
	       number_at(answer, "tx_packets"), all_drops(answer));
}

void
show_flushed(const json_t *answer)
{
	printf("flushed %lld learned addresses\n", number_at(answer, "flushed"));
}

void
show_dumped(const json_t *answer)
{
	if (number_at(answer, "frames") == 0)
		puts("nothing has come since the last dump");
	else
		printf("wrote %lld frames to %s\n", number_at(answer, "frames"),
		       text_at(answer, "file"));
}
