/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * "fdb show" for people. The answer has an entry on each line, and is parsed a line at a time: as
 * one tree, a million entries would take a gigabyte.
 */
#include <string.h>

#include "ctl.h"
#include "util/text.h"

#define STATIC (-1)

struct entry {
	char mac[18];
	unsigned short vlan;
	int port, age;
	int remote; /* its place among the listing's, or -1 */
};

struct listing {
	struct entry *entries;
	size_t count, room;
	json_t *names;            /* by port number */
	json_t *remotes, *places; /* a list of tunnels' far ends, and each one's place in it */
	int widest_age, widest_port;
};

static int
wider(int width, int number)
{
	const int digits = snprintf(NULL, 0, "%d", number);

	return digits > width ? digits : width;
}

static int
place_of(const struct listing *listing, const char *remote)
{
	if (*remote && !json_object_get(listing->places, remote)) {
		json_object_set_new(listing->places, remote,
				    json_integer((json_int_t)json_array_size(listing->remotes)));
		json_array_append_new(listing->remotes, json_sprintf(" from %.46s", remote));
	}
	return *remote ? (int)number_at(listing->places, remote) : -1;
}

static bool
add_entry(struct listing *listing, const json_t *object)
{
	struct entry entry = {.vlan = number_at(object, "vlan"),
			      .port = (int)number_at(object, "port"),
			      .age = json_is_true(json_object_get(object, "static"))
					     ? STATIC
					     : (int)number_at(object, "age")};
	char number[16];

	if (listing->count == listing->room) {
		const size_t room = 2 * listing->room + 1024;
		struct entry *larger = reallocarray(listing->entries, room, sizeof(entry));

		if (!larger)
			return false;
		listing->entries = larger;
		listing->room = room;
	}
	snprintf(entry.mac, sizeof(entry.mac), "%s", text_at(object, "mac"));
	snprintf(number, sizeof(number), "%d", entry.port);
	if (!json_object_get(listing->names, number))
		json_object_set_new(listing->names, number,
				    json_sprintf(*text_at(object, "label") ? "%s [%.64s]" : "%s%s",
						 text_at(object, "name"),
						 text_at(object, "label")));
	entry.remote = place_of(listing, text_at(object, "remote"));
	listing->entries[listing->count++] = entry;
	listing->widest_port = wider(listing->widest_port, entry.port);
	if (entry.age == STATIC)
		listing->widest_age = (int)strlen("static");
	listing->widest_age = wider(listing->widest_age, entry.age);
	return true;
}

/* Returns false unless the answer is whole. */
static bool
read_entries(struct listing *listing, FILE *rest)
{
	bool good = true, ended = false;
	char *line = NULL;
	size_t size;

	for (ssize_t len; good && (len = getline(&line, &size, rest)) > 0;) {
		json_t *object = json_loads(line, JSON_DISABLE_EOF_CHECK, NULL);

		good = object && add_entry(listing, object);
		ended = ends_an_answer(line, len);
		json_decref(object);
	}
	free(line);
	return good && ended;
}

static int
by_vlan_and_mac(const void *a, const void *b)
{
	const struct entry *left = a, *right = b;

	return left->vlan - right->vlan ?: strcmp(left->mac, right->mac);
}

static void
print_entries(const struct listing *listing)
{
	const int mac_width = listing->count ? (int)sizeof(listing->entries->mac) - 1 : 0;

	printf("VLAN  %-*s  %*s  %*s  name\n", mac_width, "MAC", listing->widest_age, "age",
	       listing->widest_port, "port");
	for (size_t i = 0; i < listing->count; i++) {
		const struct entry *entry = &listing->entries[i];
		char age[16] = "static", port[16], name[256];

		if (entry->age != STATIC)
			snprintf(age, sizeof(age), "%d", entry->age);
		snprintf(port, sizeof(port), "%d", entry->port);
		snprintf(name, sizeof(name), "%s%s", text_at(listing->names, port),
			 json_string_value(json_array_get(listing->remotes, entry->remote)) ?: "");
		vn_make_printable(name, "");
		printf("%4u  %s  %*s  %*s  %s\n", entry->vlan, entry->mac, listing->widest_age, age,
		       listing->widest_port, port, name);
	}
}

bool
show_fdb(const struct answer *answer)
{
	struct listing listing = {.names = json_object(),
				  .remotes = json_array(),
				  .places = json_object(),
				  .widest_age = strlen("age"),
				  .widest_port = strlen("port")};
	const bool empty = ends_an_answer(answer->line, strlen(answer->line));
	char heading[256];
	json_t *totals;
	bool whole;

	snprintf(heading, sizeof(heading), "%s%s", answer->line, empty ? "" : "]}");
	totals = json_loads(heading, 0, NULL);
	whole = totals && (empty || read_entries(&listing, answer->rest));
	if (whole) {
		if (listing.count > 0)
			qsort(listing.entries, listing.count, sizeof(struct entry),
			      by_vlan_and_mac);
		print_entries(&listing);
		printf("%lld learned, of at most %lld\n", number_at(totals, "learned"),
		       number_at(totals, "size"));
	}
	json_decref(totals);
	json_decref(listing.names);
	json_decref(listing.remotes);
	json_decref(listing.places);
	free(listing.entries);
	return whole;
}
