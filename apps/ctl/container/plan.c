/* SPDX-License-Identifier: BSD-3-Clause */

/* From a container's name and keys to its record, with the defaults for a tenant. */
#include <ctype.h>
#include <net/if.h>

#include "container.h"
#include "util/default_mac.h"
#include "util/scan.h"
#include "util/text.h"
#include "vecring/core/config.h"

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-."
#define HOST_END_PREFIX "vn-"
#define PRIVATE_DIR "containers"

/* What a CDI device, a link's domain and a file's name can all be. */
static bool
is_name(const char *name, size_t longest)
{
	const size_t len = strlen(name);

	return len > 0 && len <= longest && strspn(name, NAME_CHARACTERS) == len &&
	       !strstr(name, "..") && !strchr("_-.", name[0]) && !strchr("_-.", name[len - 1]);
}

enum status
check_container_name(const struct options *options, const char *name)
{
	/* A number would be taken for a port's, and the last is the private directory's name. */
	if (is_name(name, VECRING_NAME_MAX) && strspn(name, "0123456789") < strlen(name) &&
	    strcmp(name, PRIVATE_DIR) != 0)
		return DONE;
	return fail(options, BAD_INPUT,
		    "bad name '%.100s': use up to %d letters and digits, with '-', '_' or '.' "
		    "between them, but not a number or '" PRIVATE_DIR "'",
		    name, VECRING_NAME_MAX);
}

/* A word such as "20" or "fd00::1" goes on with the list before it. */
static bool
starts_a_key(const char *word)
{
	const size_t len = strspn(word, NAME_CHARACTERS);

	return isalpha((unsigned char)word[0]) && (word[len] == '=' || word[len] == '\0');
}

/* Into an object in which a key that has no value is true. */
static enum status
split_keys(const struct options *options, char *text, json_t *keys)
{
	const char *last = NULL;

	while (text) {
		char *word = text + strspn(text, " \t"), *value;

		text = strncasecmp(word, "allow=", strlen("allow=")) == 0 ? NULL
									  : strchr(word, ',');
		if (text)
			*text++ = '\0';
		if (word[0] == '\0')
			continue;
		value = word;
		if (starts_a_key(word)) {
			last = strsep(&value, "=");
			vn_normalise_key(word);
		} else if (!last || !*text_at(keys, last)) {
			return fail(options, BAD_INPUT,
				    "'%.100s' is no key: write KEY or KEY=VALUE", word);
		}
		if (json_object_set_new(keys, last,
					!value ? json_true()
					: *text_at(keys, last)
						? json_sprintf("%s,%s", text_at(keys, last), value)
						: json_string(value)) < 0)
			return fail(options, BAD_INPUT, "the value of %.100s is not UTF-8", last);
	}
	return DONE;
}

char *
format_keys(const char *start, json_t *keys)
{
	char *text = NULL;
	const char *key;
	json_t *value;
	size_t len;
	FILE *out = open_memstream(&text, &len);

	if (!out)
		return NULL;
	fputs(start, out);
	for (int last = 0; last <= 1; last++)
		json_object_foreach (keys, key, value)
			if ((strcmp(key, "allow") == 0) == last)
				fprintf(out, "%s%s%s%s", ftell(out) > 0 ? "," : "", key,
					json_is_string(value) ? "=" : "", text_at(keys, key));
	fclose(out);
	return text;
}

/* Takes over the value. The user's own wins, and no-KEY leaves the key out. */
static void
add_default(json_t *keys, const char *key, json_t *value)
{
	char negation[32];

	snprintf(negation, sizeof(negation), "no-%s", key);
	if (json_object_del(keys, negation) < 0 && !json_object_get(keys, key))
		json_object_set(keys, key, value);
	json_decref(value);
}

/* Move a key that is not the port's into the record, as a list of addresses. */
static enum status
take_addresses(const struct options *options, json_t *record, const char *key, const char *plural,
	       bool with_length)
{
	json_t *keys = json_object_get(record, "keys"), *list = json_array();
	char *copy = json_object_get(keys, key) ? strdup(text_at(keys, key)) : NULL, *rest = copy;
	enum status status = DONE;

	for (char *word; status == DONE && (word = strsep(&rest, ","));) {
		json_array_append_new(list, json_string(word));
		if (!vn_scan_prefix(word, &(struct vn_prefix){0}) ||
		    !strchr(word, '/') == with_length)
			status = fail(options, BAD_INPUT, "bad %s '%.100s': use %s", key, word,
				      with_length ? "one with its length, such as 192.0.2.7/24"
						  : "an IP address, such as 192.0.2.1");
	}
	free(copy);
	json_object_del(keys, key);
	json_object_set_new(record, plural, list);
	return status;
}

/* The container may claim its own addresses, and no others. */
static void
hold_to_addresses(json_t *keys, const json_t *addresses)
{
	json_t *list = NULL, *address;
	size_t i;

	json_array_foreach (addresses, i, address) {
		const char *text = json_string_value(address);
		json_t *longer = json_sprintf("%s%s%.*s", json_string_value(list) ?: "",
					      list ? "," : "", (int)strcspn(text, "/"), text);

		json_decref(list);
		list = longer;
	}
	if (list)
		add_default(keys, "ip", list);
}

static bool
is_on_link(const char *gateway, const json_t *addresses)
{
	struct vn_prefix host, subnet;
	const json_t *address;
	size_t i;

	vn_scan_prefix(gateway, &host);
	json_array_foreach (addresses, i, address)
		if (vn_scan_prefix(json_string_value(address), &subnet) &&
		    vn_prefix_has(&subnet, host.family, host.bytes))
			return true;
	return vn_scan_prefix("fe80::/10", &subnet) &&
	       vn_prefix_has(&subnet, host.family, host.bytes);
}

static enum status
plan_kernel(const struct options *options, json_t *record, const uint8_t hash[6])
{
	json_t *keys = json_object_get(record, "keys");
	const char *name = text_at(record, "name");
	char host_end[IF_NAMESIZE], *end = NULL;
	const long mtu =
		json_object_get(keys, "mtu") ? strtol(text_at(keys, "mtu"), &end, 10) : 1500;
	const json_t *gateway;
	enum status status;
	size_t i;

	if ((end && *end != '\0') || mtu < 68 || mtu > UINT16_MAX)
		return fail(options, BAD_INPUT, "bad mtu '%.100s': use a number from 68 to 65535",
			    text_at(keys, "mtu"));
	json_object_del(keys, "mtu");
	if ((size_t)snprintf(host_end, sizeof(host_end), HOST_END_PREFIX "%s", name) >=
	    sizeof(host_end))
		snprintf(host_end, sizeof(host_end), HOST_END_PREFIX "%.5s-%02x%02x%02x", name,
			 hash[3], hash[4], hash[5]);
	json_object_update_new(record, json_pack("{s:s+, s:s, s:i}", "device", "veth:", host_end,
						 "host_end", host_end, "mtu", (int)mtu));
	status = take_addresses(options, record, "address", "addresses", true)
			 ?: take_addresses(options, record, "gateway", "gateways", false);
	json_array_foreach (json_object_get(record, "gateways"), i, gateway)
		if (status == DONE &&
		    !is_on_link(json_string_value(gateway), json_object_get(record, "addresses")))
			return fail(
				options, BAD_INPUT,
				"the gateway %s is in none of its subnets: correct it, or add address=",
				json_string_value(gateway));
	hold_to_addresses(keys, json_object_get(record, "addresses"));
	return status;
}

static enum status
plan_link(const struct options *options, json_t *record)
{
	static const char *const kernels[] = {"address", "gateway", "mtu"};
	json_t *keys = json_object_get(record, "keys");
	const bool is_open = json_object_get(keys, "owner") || json_object_get(keys, "group");
	const char *name = text_at(record, "name"), *links = vecring_default_dir();

	for (size_t i = 0; i < sizeof(kernels) / sizeof(kernels[0]); i++)
		if (json_object_get(keys, kernels[i]))
			return fail(options, BAD_INPUT,
				    "%s= is for a kernel interface: add the key kernel, or drop it",
				    kernels[i]);
	if (links[0] != '/' || strpbrk(links, ", \t\n\\"))
		return fail(
			options, BAD_INPUT,
			"a runtime cannot mount VECRING_DIR: use a full path with no comma or space");
	json_object_set_new(keys, "master", json_true());
	json_object_set_new(keys, "dir", json_sprintf(is_open ? "%s" : "%s/" PRIVATE_DIR, links));
	/* Any user in the container may connect. On the host, only root can reach the socket. */
	if (!is_open) {
		json_object_set_new(keys, "private", json_string("yes"));
		add_default(keys, "mode", json_string("0666"));
	}
	add_default(keys, "max-peer-queues", json_string("4"));
	add_default(keys, "max-peer-memory", json_string("16m"));
	json_object_update_new(record,
			       json_pack("{s:s++, s:s++}", "device", VECRING_PREFIX, name, "/eth0",
					 "directory", text_at(keys, "dir"), "/", name));
	return DONE;
}

static enum status
refuse_fixed_keys(const struct options *options, const json_t *keys)
{
	static const char *const fixed[] = {"label",  "master", "dir", "private",
					    "domain", "link",   "bond"};

	for (size_t i = 0; i < sizeof(fixed) / sizeof(fixed[0]); i++)
		if (json_object_get(keys, fixed[i]))
			return fail(options, BAD_INPUT,
				    "a container's port takes no %s: drop it, or use 'port add'",
				    fixed[i]);
	return DONE;
}

static enum status
plan(const struct options *options, json_t *record)
{
	json_t *keys = json_object_get(record, "keys");
	const char *name = text_at(record, "name");
	const char *inside = json_object_get(keys, "name") ? text_at(keys, "name") : "net1";
	bool kernel = json_is_true(json_object_get(keys, "kernel"));
	uint8_t mac[6];

	if (!is_name(inside, IF_NAMESIZE - 1))
		return fail(options, BAD_INPUT,
			    "bad name '%.100s': use up to 15 letters and digits", inside);
	if (*text_at(keys, "kernel") && !vecring_parse_bool(text_at(keys, "kernel"), &kernel))
		return fail(options, BAD_INPUT, "bad kernel '%.100s': use yes or no",
			    text_at(keys, "kernel"));
	json_object_set_new(record, "inside", json_string(inside));
	json_object_del(keys, "name");
	json_object_del(keys, "kernel");

	vn_default_mac(mac, "the container %s", name);
	json_object_set_new(keys, "label", json_string(name));
	/* A port with neither key would be in every VLAN. */
	if (!json_object_get(keys, "trunk"))
		add_default(keys, "vlan", json_string("0"));
	add_default(keys, "static",
		    json_sprintf("%02x:%02x:%02x:%02x:%02x:%02x", mac[0], mac[1], mac[2], mac[3],
				 mac[4], mac[5]));
	add_default(keys, "check-source", json_string("yes"));
	add_default(keys, "bpdu-guard", json_string("yes"));
	add_default(keys, "flood-rate", json_string("10kpps"));
	if (*text_at(keys, "static"))
		json_object_set_new(record, "mac",
				    json_stringn(text_at(keys, "static"),
						 strcspn(text_at(keys, "static"), "@,")));
	return kernel ? plan_kernel(options, record, mac) : plan_link(options, record);
}

enum status
plan_container(const struct options *options, const char *name, const char *text, json_t **record)
{
	json_t *keys = json_object();
	char *copy = strdup(text);
	enum status status = check_container_name(options, name) ?: split_keys(options, copy, keys) ?: refuse_fixed_keys(options, keys);

	free(copy);
	*record = json_pack("{s:i, s:o, s:o}", "format", 1, "name",
			    json_string(name) ?: json_null(), "keys", keys);
	return status ?: plan(options, *record);
}
