/* SPDX-License-Identifier: BSD-3-Clause */
#include "config.h"

#include <ctype.h>
#include <errno.h>
#include <grp.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "util/text.h"
#include "wire.h"

#define MAX_SPEED 1600000 /* the fastest Ethernet */
#define LENGTH(array) (sizeof(array) / sizeof((array)[0]))

const char *const vecring_store_names[VECRING_STORE_COUNT] = {"auto", "stream", "cached"};

static bool
parse_number(const char *text, int base, unsigned long max, unsigned long *number)
{
	char *end;

	*number = strtoul(text, &end, base);
	return isdigit((unsigned char)text[0]) && *end == '\0' && *number <= max;
}

static int
find_word(const char *text, const char *const words[], size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (strcasecmp(text, words[i]) == 0)
			return (int)i;
	return -1;
}

bool
vecring_parse_bool(const char *text, bool *result)
{
	static const char *const words[] = {"false", "true", "no", "yes", "off", "on", "0", "1"};
	int word = find_word(text, words, LENGTH(words));

	*result = word % 2 == 1;
	return word >= 0;
}

bool
vecring_parse_mac(const char *text, uint8_t mac[6])
{
	for (size_t i = 0; i < 6; i++, text += 3) {
		if (!isxdigit((unsigned char)text[0]) || !isxdigit((unsigned char)text[1]) ||
		    (i < 5 ? text[2] != ':' && text[2] != '-' : text[2] != '\0'))
			return false;
		mac[i] = strtoul(text, NULL, 16);
	}
	return true;
}

bool
vecring_parse_unicast_mac(const char *text, uint8_t mac[6])
{
	static const uint8_t zero[6];

	return vecring_parse_mac(text, mac) && !(mac[0] & 1) &&
	       memcmp(mac, zero, sizeof(zero)) != 0;
}

struct unit {
	const char *name;
	double scale;
};

/* A decimal number and one of the units, in any case. Returns 0 for anything else. */
static double
parse_quantity(const char *text, const struct unit *units, size_t count)
{
	const char *unit = text + strspn(text, "0123456789.");
	double number = 0, divisor = 0;

	/* Not strtod(), whose decimal point follows the application's locale. */
	for (; text < unit; text++) {
		if (*text == '.' && divisor != 0)
			return 0;
		number = *text == '.' ? number : number * 10 + (*text - '0');
		divisor = *text == '.' ? 1 : divisor * 10;
	}
	unit += strspn(unit, " ");
	for (size_t i = 0; i < count; i++)
		if (strcasecmp(unit, units[i].name) == 0)
			return number * units[i].scale / (divisor != 0 ? divisor : 1);
	return 0;
}

/* Each setter returns NULL, or what the value should have been. */

static const char *
set_name(char name[VECRING_NAME_MAX + 1], const char *value)
{
	size_t len = strlen(value);
	bool valid = len > 0 && len <= VECRING_NAME_MAX && value[0] != '.' && !strstr(value, "..");

	for (size_t i = 0; valid && i < len; i++)
		valid = isalnum((unsigned char)value[i]) || strchr("._-", value[i]);
	if (!valid)
		return "1 to 63 letters, digits, '-', '_' or '.', with no '/', '..' or leading '.'";
	memcpy(name, value, len + 1);
	return NULL;
}

static const char *
set_domain(struct vecring_config *config, const char *value)
{
	return set_name(config->domain, value);
}

static const char *
set_link(struct vecring_config *config, const char *value)
{
	return set_name(config->link, value);
}

static const char *
set_dir(struct vecring_config *config, const char *value)
{
	size_t len = strlen(value);

	if (len == 0 || len >= sizeof(config->dir))
		return "a path of 1 to 1023 bytes";
	memcpy(config->dir, value, len + 1);
	return NULL;
}

static const char *
set_master(struct vecring_config *config, const char *value)
{
	return vecring_parse_bool(value, &config->master) ? NULL : "true or false";
}

static const char *
set_private(struct vecring_config *config, const char *value)
{
	return vecring_parse_bool(value, &config->private_dir) ? NULL : "true or false";
}

static const char *
set_mac(struct vecring_config *config, const char *value)
{
	config->has_mac = vecring_parse_unicast_mac(value, config->mac);
	return config->has_mac ? NULL : "a unicast address such as 02:00:00:00:00:01";
}

static const char *
set_peer_mac(struct vecring_config *config, const char *value)
{
	config->has_peer_mac = vecring_parse_unicast_mac(value, config->peer_mac);
	return config->has_peer_mac ? NULL : "a unicast address such as 02:00:00:00:00:02";
}

static const char *
set_max_peer_queues(struct vecring_config *config, const char *value)
{
	unsigned long queues;

	if (!parse_number(value, 10, VECRING_MAX_QUEUES, &queues) || queues == 0)
		return "a number from 1 to 64";
	config->max_peer_rings = queues;
	return NULL;
}

static const char *
set_max_peer_memory(struct vecring_config *config, const char *value)
{
	static const struct unit bytes[] = {
		{"", 1},         {"k", 1 << 10},   {"kb", 1 << 10},  {"kib", 1 << 10},
		{"m", 1 << 20},  {"mb", 1 << 20},  {"mib", 1 << 20}, {"g", 1 << 30},
		{"gb", 1 << 30}, {"gib", 1 << 30},
	};
	const double lines = parse_quantity(value, bytes, LENGTH(bytes)) / VECRING_LINE;

	if (!(lines >= VECRING_MIN_LINES))
		return "a size of 4k or more, such as 512k or 16m";
	config->max_peer_lines =
		lines < VECRING_MAX_TOTAL_LINES ? (uint32_t)lines : VECRING_MAX_TOTAL_LINES;
	return NULL;
}

static const char *
set_speed(struct vecring_config *config, const char *value)
{
	static const struct unit megabits[] = {
		{"", 1}, {"m", 1}, {"mbps", 1}, {"g", 1000}, {"gbps", 1000},
	};
	const double speed = parse_quantity(value, megabits, LENGTH(megabits));

	if (!(speed >= 1 && speed <= MAX_SPEED) || speed != (uint32_t)speed)
		return "whole Mbit/s from 1 to 1600000, such as 10000 or 10G";
	config->speed = (uint32_t)speed;
	return NULL;
}

static const char *
set_socket(struct vecring_config *config, const char *value)
{
	unsigned long node;
	char path[64];

	if (!parse_number(value, 10, 1023, &node))
		return "the number of a NUMA node";
	snprintf(path, sizeof(path), "/sys/devices/system/node/node%lu", node);
	/* A kernel without NUMA has no such directory, and everything is on node 0. */
	if (node != 0 && access(path, F_OK) != 0)
		return "a NUMA node that this machine has (lscpu lists them)";
	config->node = (int)node;
	return NULL;
}

static const char *
set_lines(struct vecring_config *config, const char *value)
{
	unsigned long lines;

	if (!parse_number(value, 10, VECRING_MAX_LINES, &lines) || lines < VECRING_MIN_LINES ||
	    (lines & (lines - 1)) != 0)
		return "a power of two from 64 to 1048576";
	config->lines = lines;
	return NULL;
}

static const char *
set_isa(struct vecring_config *config, const char *value)
{
	int isa = find_word(value, vecring_isa_names, VECRING_ISA_COUNT);

	if (isa < 0)
		return "auto, sse, avx2 or avx512";
	config->isa = isa;
	return vecring_isa_supported(isa) ? NULL : "one that this CPU has, or auto";
}

static const char *
set_store(struct vecring_config *config, const char *value)
{
	int store = find_word(value, vecring_store_names, VECRING_STORE_COUNT);

	if (store < 0)
		return "auto, stream or cached";
	config->store = store;
	return NULL;
}

static const char *
set_owner(struct vecring_config *config, const char *value)
{
	struct passwd entry, *found = NULL;
	unsigned long id;
	char buffer[4096];

	if (!parse_number(value, 10, UINT32_MAX - 1, &id)) {
		if (getpwnam_r(value, &entry, buffer, sizeof(buffer), &found) != 0 || !found)
			return "an existing user's name, or a number";
		id = found->pw_uid;
	}
	config->owner = id;
	return NULL;
}

static const char *
set_group(struct vecring_config *config, const char *value)
{
	struct group entry, *found = NULL;
	unsigned long id;
	char buffer[65536]; /* holds every member's name */

	if (!parse_number(value, 10, UINT32_MAX - 1, &id)) {
		if (getgrnam_r(value, &entry, buffer, sizeof(buffer), &found) != 0 || !found)
			return "an existing group's name, or a number";
		id = found->gr_gid;
	}
	config->group = id;
	return NULL;
}

static const char *
set_mode(struct vecring_config *config, const char *value)
{
	unsigned long mode;

	if (!parse_number(value, 8, 0777, &mode))
		return "octal permissions such as 0660";
	config->mode = (int)mode;
	return NULL;
}

static const struct setting {
	const char *key;
	const char *(*set)(struct vecring_config *config, const char *value);
} settings[] = {
	{"domain", set_domain},
	{"link", set_link},
	{"master", set_master},
	{"mac", set_mac},
	{"socket", set_socket},
	{"dir", set_dir},
	{"lines", set_lines},
	{"queue", set_lines},
	{"isa", set_isa},
	{"store", set_store},
	{"owner", set_owner},
	{"group", set_group},
	{"mode", set_mode},
	{"private", set_private},
	{"speed", set_speed},
	{"peer-mac", set_peer_mac},
	{"max-peer-queues", set_max_peer_queues},
	{"max-peer-memory", set_max_peer_memory},
};

static char *
trim(char *text)
{
	size_t len = strlen(text);

	while (len > 0 && isspace((unsigned char)text[len - 1]))
		text[--len] = '\0';
	return text + strspn(text, " \t");
}

const char *
vecring_config_set(struct vecring_config *config, const char *key, const char *value)
{
	for (size_t i = 0; i < LENGTH(settings); i++)
		if (strcmp(key, settings[i].key) == 0)
			return settings[i].set(config, value);
	return "another key";
}

static int
apply(struct vecring_config *config, char *argument, struct vecring_error *error)
{
	char *key = trim(strsep(&argument, "="));
	const char *value = argument ? trim(argument) : "";

	if (key[0] == '\0' && !argument)
		return 0;
	vn_normalise_key(key);
	for (size_t i = 0; i < LENGTH(settings); i++) {
		if (strcmp(key, settings[i].key) != 0)
			continue;
		if (!argument && (settings[i].set == set_master || settings[i].set == set_private))
			value = "true";

		const char *wanted = settings[i].set(config, value);

		if (wanted)
			return vecring_fail(error, EINVAL, "bad %s '%.200s': use %s", key, value,
					    wanted);
		return 0;
	}
	return vecring_fail(error, EINVAL,
			    "unknown device argument '%.200s': use domain, link, master, mac, "
			    "socket, dir, lines, isa, store, owner, group, mode, private, speed, "
			    "peer-mac, max-peer-queues or max-peer-memory",
			    key);
}

bool
vecring_config_keys_match(const char *a, const char *b)
{
	for (size_t i = 0; i < LENGTH(settings); i++)
		for (size_t j = 0; j < LENGTH(settings); j++)
			if (settings[i].set == settings[j].set && strcmp(a, settings[i].key) == 0 &&
			    strcmp(b, settings[j].key) == 0)
				return true;
	return false;
}

void
vecring_config_copy_terms(struct vecring_config *to, const struct vecring_config *from)
{
	to->max_peer_rings = from->max_peer_rings;
	to->max_peer_lines = from->max_peer_lines;
	to->has_peer_mac = from->has_peer_mac;
	memcpy(to->peer_mac, from->peer_mac, sizeof(to->peer_mac));
}

bool
vecring_config_same_link(const struct vecring_config *a, const struct vecring_config *b)
{
	return strcmp(a->dir, b->dir) == 0 && strcmp(a->domain, b->domain) == 0 &&
	       strcmp(a->link, b->link) == 0 && a->master == b->master &&
	       memcmp(a->mac, b->mac, sizeof(a->mac)) == 0 && a->lines == b->lines &&
	       a->speed == b->speed && a->isa == b->isa && a->store == b->store &&
	       a->node == b->node && a->owner == b->owner && a->group == b->group &&
	       a->mode == b->mode && a->private_dir == b->private_dir;
}

const char *
vecring_default_dir(void)
{
	const char *dir = getenv("VECRING_DIR");

	return dir && dir[0] != '\0' ? dir : VECRING_DEFAULT_DIR;
}

int
vecring_config_parse(struct vecring_config *config, const char *arguments,
		     struct vecring_error *error)
{
	char copy[VECRING_ARGUMENTS_MAX], *rest = copy;
	int peer_mac_at = -1;

	*config = (struct vecring_config){
		.lines = VECRING_DEFAULT_LINES,
		.max_peer_rings = VECRING_MAX_QUEUES,
		.max_peer_lines = VECRING_MAX_TOTAL_LINES,
		.node = -1,
		.owner = -1,
		.group = -1,
		.mode = -1,
	};
	error->argument = -1;
	if (set_dir(config, vecring_default_dir()))
		return vecring_fail(error, EINVAL,
				    "VECRING_DIR is too long: use 1023 bytes at most");
	if ((size_t)snprintf(copy, sizeof(copy), "%s", arguments) >= sizeof(copy))
		return vecring_fail(error, EINVAL,
				    "the arguments are too long: use %d bytes at most",
				    VECRING_ARGUMENTS_MAX - 1);

	for (int index = 0; rest; index++) {
		if (apply(config, strsep(&rest, ","), error) < 0) {
			error->argument = index;
			return -EINVAL;
		}
		if (config->has_peer_mac && peer_mac_at < 0)
			peer_mac_at = index;
	}
	if (config->domain[0] == '\0' || config->link[0] == '\0')
		return vecring_fail(error, EINVAL, "no %s is named: add domain=NAME,link=NAME",
				    config->domain[0] ? "link" : "domain");
	error->argument = peer_mac_at;
	if (config->has_peer_mac && config->has_mac &&
	    memcmp(config->mac, config->peer_mac, sizeof(config->mac)) == 0)
		return vecring_fail(error, EINVAL,
				    "peer-mac is the same as mac: use an address for each end");
	if (config->has_peer_mac && !config->master)
		return vecring_fail(error, EINVAL,
				    "peer-mac is for a master to give its client: add master, or "
				    "use mac=");
	return 0;
}

int
vecring_config_expand(char *arguments, size_t size, const char *name, struct vecring_error *error)
{
	int domain_len;

	if (strncasecmp(name, VECRING_PREFIX, strlen(VECRING_PREFIX)) != 0)
		return vecring_fail(error, EINVAL, "bad name '%.200s': use vecring:DOMAIN/LINK",
				    name);
	name += strlen(VECRING_PREFIX);
	domain_len = (int)strcspn(name, "/,");
	if (name[domain_len] != '/')
		return vecring_fail(error, EINVAL, "no link is named: use vecring:DOMAIN/LINK");
	if ((size_t)snprintf(arguments, size, "domain=%.*s,link=%s", domain_len, name,
			     name + domain_len + 1) >= size)
		return vecring_fail(error, EINVAL,
				    "the arguments are too long: use %zu bytes at most",
				    size - sizeof("domain=link="));
	return 0;
}
