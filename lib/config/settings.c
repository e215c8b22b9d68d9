/* SPDX-License-Identifier: BSD-3-Clause */
#include "settings.h"

#include <ctype.h>
#include <grp.h>
#include <stdlib.h>
#include <string.h>

#include <rte_ether.h>

#include "util/clock.h"

#define FIELD(name) offsetof(struct vn_settings, name)

bool
vn_words_add(struct vn_words *words, const char *word, size_t len)
{
	/* The last slot stays NULL, as in argv. */
	if (words->count == VN_MAX_WORDS - 1)
		return false;
	words->word[words->count] = strndup(word, len);
	return words->word[words->count++] != NULL;
}

static bool
parse_port(struct vn_value *value)
{
	struct vn_sections *ports = value->field;
	struct vn_section *port;

	if (ports->count == VN_MAX_PORTS)
		return vn_reject(value, "too many ports: use at most %d", VN_MAX_PORTS);
	if (strlen(value->text) >= VN_MAX_PORT_TEXT)
		return vn_reject(value, "too long: use under %d bytes", VN_MAX_PORT_TEXT);
	value->adds = true;
	port = vn_section_of_port(value->text, value->source, value->location);
	if (port && vn_sections_add(ports, port))
		return true;
	vn_section_free(port);
	return vn_reject(value, "out of memory");
}

/* Digit by digit, so that a mask of any length cannot overflow. */
static bool
parse_mask(struct vn_value *value)
{
	struct vn_port_mask *mask = value->field;
	const char *digits = value->text + (strncasecmp(value->text, "0x", 2) == 0 ? 2 : 0);
	size_t len = strlen(digits);

	*mask = (struct vn_port_mask){0};
	if (strspn(digits, "0123456789abcdefABCDEF") != len)
		len = 0;
	for (size_t bit = 0; bit < 4 * len; bit++) {
		const char digit[] = {digits[len - 1 - bit / 4], '\0'};

		if (!(strtoul(digit, NULL, 16) >> bit % 4 & 1))
			continue;
		if (bit >= VN_MAX_DEVICES)
			return vn_reject(value, "use ports below %d", VN_MAX_DEVICES);
		mask->has[bit] = mask->given = true;
	}
	return mask->given || vn_reject(value, "use a hexadecimal mask other than 0, such as 0x3");
}

static bool
parse_cpus(struct vn_value *value)
{
	cpu_set_t *cpus = value->field;

	if (!vn_scan_cpus(value->text, cpus))
		return vn_reject(value, "use a list such as 2,4-7, of CPUs below %d", CPU_SETSIZE);
	return CPU_COUNT(cpus) <= RTE_MAX_LCORE ||
	       vn_reject(value, "use at most %d CPUs", RTE_MAX_LCORE);
}

/* The name becomes a directory, in a socket's path of at most 107 bytes. */
static bool
parse_instance(struct vn_value *value)
{
	const char *text = value->text;
	bool valid = isalnum((unsigned char)text[0]) && strlen(text) <= 32;

	for (; valid && *text != '\0'; text++)
		valid = isalnum((unsigned char)*text) || strchr("._-", *text);
	if (!valid)
		return vn_reject(value, "use up to 32 letters, digits, '-', '_' or '.', "
					"starting with a letter or digit");
	return vn_parse_text(value);
}

static bool
parse_group(struct vn_value *value)
{
	const struct group *group = getgrnam(value->text);
	char *end;
	const unsigned long number = strtoul(value->text, &end, 10);

	if (!group &&
	    (!isdigit((unsigned char)value->text[0]) || *end != '\0' || number >= (gid_t)-1))
		return vn_reject(value,
				 "no such group: use a number, or a name from 'getent group'");
	*(gid_t *)value->field = group ? group->gr_gid : number;
	return true;
}

static bool
parse_conf(struct vn_value *value)
{
	*(const char **)value->field = value->text;
	return value->text[0] != '\0' || vn_reject(value, "give a FILE");
}

/* clang-format off */
const struct vn_option vn_common_options[] = {
	{"port", 'i', "PORT", "add a port (repeatable); the forms are below",
	 parse_port, FIELD(ports), 0, 0},
	{"portmask", 'p', "MASK", "use these of the EAL's ports (default: all)",
	 parse_mask, FIELD(mask), 0, 0},
	{"duration", 0, "SECONDS", "stop after this long",
	 vn_parse_seconds, FIELD(duration), VN_MS, 1000000000 * VN_SECOND},
	{"json", 0, "FILE", "write the counters there at exit; - is stdout",
	 vn_parse_text, FIELD(json), 0, 0},
	{"conf", 0, "FILE", "read options from an INI file; the command line wins",
	 parse_conf, FIELD(conf), 0, 0},
	{"instance", 0, "NAME", "name for vecnet-ctl and telemetry (default: vecnet-PROGRAM-PID)",
	 parse_instance, FIELD(instance), 0, 0},
	{"control-group", 0, "GROUP", "let this group use vecnet-ctl on the program",
	 parse_group, FIELD(control_group), 0, 0},
	{"cpus", 0, "LIST", "pin one worker to each of these CPUs",
	 parse_cpus, FIELD(cpus), 0, 0},
	{"queues", 0, "N", "queues each way on each port (default: 1)",
	 vn_parse_number, FIELD(queues), 1, VN_MAX_QUEUES},
	{"burst", 0, "N", "frames moved at a time (default: 32 to 128, by program)",
	 vn_parse_number, FIELD(burst), 1, VN_MAX_BURST},
	{"mtu", 0, "N", "largest payload (default: 1500; capture takes the most)",
	 vn_parse_number, FIELD(mtu), RTE_ETHER_MIN_MTU, UINT16_MAX - RTE_ETHER_HDR_LEN},
	{"busy-poll", 0, NULL, "never sleep when idle",
	 vn_parse_bool, FIELD(busy_poll), 0, 0},
	{"stats-period", 'T', "SECONDS", "time between live rates; 0 for none (default: 1)",
	 vn_parse_seconds, FIELD(stats_period), 0, 86400 * VN_SECOND},
	{"check", 0, NULL, "only check the options and --conf; touch no port or file",
	 vn_parse_bool, FIELD(check), 0, 0},
	{"help", 'h', NULL, "show this text",
	 vn_parse_bool, FIELD(help), 0, 0},
	{"version", 0, NULL, "show the version",
	 vn_parse_bool, FIELD(version), 0, 0},
	{0},
};
/* clang-format on */

bool
vn_option_is_early(const struct vn_option *option)
{
	return strcmp(option->name, "conf") == 0 || strcmp(option->name, "check") == 0 ||
	       strcmp(option->name, "help") == 0 || strcmp(option->name, "version") == 0;
}

void
vn_settings_init(struct vn_settings *settings, const struct vn_schema *schema, void *options)
{
	*settings = (struct vn_settings){.schema = schema,
					 .options = options,
					 .control_group = -1,
					 .queues = 1,
					 .stats_period = VN_SECOND};
}

void
vn_settings_free(struct vn_settings *settings)
{
	vn_sections_free(&settings->ports);
	vn_sections_free(&settings->others);
	while (settings->main.count > 0)
		vn_section_remove_entry(&settings->main,
					&settings->main.entries[settings->main.count - 1]);
	free(settings->main.entries);
	while (settings->eal.count > 0)
		free(settings->eal.word[--settings->eal.count]);
	free(settings->json);
	free(settings->instance);
}

int
vn_settings_validate(const struct vn_settings *settings, bool ports_may_come)
{
	if (settings->mask.given && settings->ports.count > 0)
		return vn_bad_option("portmask port",
				     "-p and -i cannot be used together: drop -p to use the EAL's "
				     "ports and those that -i adds");
	if (settings->mask.given && !settings->has_eal)
		return vn_bad_option("portmask",
				     "-p picks from the EAL's ports, and there are none: put EAL "
				     "options and '--' first, or name ports with -i");
	if (!settings->has_eal && settings->ports.count == 0 && !ports_may_come)
		return vn_bad_input("no ports: name one with -i, such as -i vecring:demo/in; "
				    "see --help");
	return 0;
}

/* A key that a section lacks may be one of the program's options, or else the section is named. */
void
vn_settings_locate(const struct vn_settings *settings, const struct vn_error *error)
{
	const struct vn_section *section = error->section;

	if (section && vn_section_locate(section, error->keys))
		return;
	vn_section_locate(&settings->main, error->keys);
	if (section && section->location.file)
		vn_log("%s:%u: see %s", section->location.file, section->location.line,
		       section->text ? "the key 'device'" : "this section");
}
