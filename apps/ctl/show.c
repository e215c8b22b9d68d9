/* SPDX-License-Identifier: BSD-3-Clause */
#include <string.h>

#include "ctl.h"

#include <stdarg.h>
#include <unistd.h>

#include "util/text.h"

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

__attribute__((format(printf, 1, 2))) static void
print_line(const char *format, ...)
{
	va_list arguments;
	char text[1024];

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	vn_make_printable(text, "");
	puts(text);
}

/* Those that are shown as they were written. */
static void
add_limits(char *text, size_t size, const json_t *port)
{
	static const char *const keys[] = {"xconnect", "bond",       "isolated",   "bpdu-guard",
					   "rate",     "flood-rate", "rate-burst", "ip",
					   "netns",    "static",     "allow"};

	for (size_t i = 0; i < sizeof(keys) / sizeof(keys[0]); i++) {
		const char *value = text_at(json_object_get(port, "keys"), keys[i]);
		const size_t len = strlen(text);

		/* Either end of a wire may have the key. */
		if (i == 0 && json_is_integer(json_object_get(port, keys[i])))
			snprintf(text + len, size - len, " xconnect=%lld",
				 number_at(port, keys[i]));
		else if (*value)
			snprintf(text + len, size - len,
				 strcmp(value, "yes") == 0 ? " %s%.0s" : " %s=%s", keys[i], value);
	}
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
	if (*text_at(port, "label"))
		snprintf(strchr(keys, '\0'), sizeof(keys) - strlen(keys), " label=%.64s",
			 text_at(port, "label"));
	add_limits(keys, sizeof(keys), port);
	table_cell(table, "%s", keys + (keys[0] == ' '));
}

/* Each of a bond's members, or of a tunnel's remotes, and its state; and any warning. */
static void
print_parts(const json_t *port)
{
	const json_t *bond = json_object_get(port, "bond"), *part;
	size_t i;

	json_array_foreach (json_object_get(bond, "members"), i, part)
		print_line("%s (%s): port %lld: %s", text_at(port, "name"), text_at(bond, "mode"),
			   number_at(part, "port"), text_at(part, "state"));
	json_array_foreach (json_object_get(json_object_get(port, "vxlan"), "remotes"), i, part)
		print_line("%s: remote %s: %s", text_at(port, "name"), text_at(part, "address"),
			   text_at(part, "state"));
	if (json_object_get(port, "warning"))
		print_line("port %lld: %s", number_at(port, "port"), text_at(port, "warning"));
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
		table_cell(&table, "%s", link_of(port));
		table_cell(&table, "%lld", number_at(port, "rx_packets"));
		table_cell(&table, "%lld", number_at(port, "tx_packets"));
		table_cell(&table, "%lld", all_drops(port));
		table_cell(&table, json_object_get(port, "macs") ? "%lld" : "-",
			   number_at(port, "macs"));
		add_keys(&table, port);
	}
	table_end(&table, stdout);
	json_array_foreach (json_object_get(answer, "ports"), i, port)
		print_parts(port);
	json_array_foreach (json_object_get(answer, "ports"), i, port)
		if (json_object_get(port, "waits_for"))
			print_line("port %lld is waiting: %s", number_at(port, "port"),
				   text_at(port, "waits_for"));
	if (json_object_get(answer, "warning"))
		print_line("%s", text_at(answer, "warning"));
}

/* Such as "port 2 (web)". */
static void
print_port(const char *before, const json_t *port, const char *after)
{
	const char *label = text_at(port, "label");

	print_line("%s port %lld%s%s%s%s", before, number_at(port, "port"), *label ? " (" : "",
		   label, *label ? ")" : "", after);
}

void
show_set(const json_t *answer)
{
	print_port("changed", answer, "");
}

void
show_reloaded(const json_t *answer)
{
	static const char *const lists[] = {"deleted", "added", "changed", "reopened"};
	const json_t *item;
	size_t changes = 0, i;

	for (size_t list = 0; list < sizeof(lists) / sizeof(lists[0]); list++) {
		json_array_foreach (json_object_get(answer, lists[list]), i, item)
			print_port(lists[list], item,
				   list > 0 && json_object_get(item, "waits_for")
					   ? ", which waits for its device"
				   : list == 3 ? ", since its device arguments changed"
					       : "");
		changes += json_array_size(json_object_get(answer, lists[list]));
	}
	if (changes == 0)
		puts("no port has changed");
	json_array_foreach (json_object_get(answer, "warnings"), i, item)
		print_line("%s", json_string_value(item));
	json_array_foreach (json_object_get(answer, "overruled"), i, item)
		print_line("%s", json_string_value(item));
	json_array_foreach (json_object_get(answer, "kept"), i, item)
		print_line("%s: what commands have changed is kept", json_string_value(item));
	json_array_foreach (json_object_get(answer, "needs_restart"), i, item)
		print_line("%s has changed, and that needs a restart", json_string_value(item));
}

void
show_configuration(const json_t *answer)
{
	char *text = strdup(text_at(answer, "configuration"));

	if (text && isatty(STDOUT_FILENO))
		vn_make_printable(text, "\n\t");
	fputs(text ?: "", stdout);
	free(text);
}

void
show_nothing(const json_t *answer __attribute__((unused)))
{
}

void
show_added(const json_t *answer)
{
	print_port("added", answer, "");
}

void
show_deleted(const json_t *answer)
{
	char counts[128];

	snprintf(counts, sizeof(counts), ", which received %lld frames, sent %lld and dropped %lld",
		 number_at(answer, "rx_packets"), number_at(answer, "tx_packets"),
		 all_drops(answer));
	print_port("deleted", answer, counts);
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
