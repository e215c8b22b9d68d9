/* SPDX-License-Identifier: BSD-3-Clause */
#include "cmdline.h"

#include <getopt.h>
#include <stdlib.h>
#include <string.h>

#include <rte_common.h>

#include "file.h"

#define MAX_OPTIONS 96
#define LONG_OPTION 256

/* clang-format off */
static const char *const eal_long_options[] = {
	"allow", "base-virtaddr", "block", "create-uio-dev", "file-prefix",
	"force-max-simd-bitwidth", "huge-dir", "huge-unlink", "huge-worker-stack", "in-memory",
	"iova-mode", "lcores", "legacy-mem", "log-level", "main-lcore", "match-allocations",
	"mbuf-pool-ops-name", "no-hpet", "no-huge", "no-pci", "no-shconf", "no-telemetry",
	"proc-type", "single-file-segments", "socket-limit", "socket-mem", "syslog", "telemetry",
	"trace", "trace-bufsz", "trace-dir", "trace-mode", "vdev", "vfio-intr", "vfio-vf-token",
};
/* clang-format on */

struct known {
	const struct vn_option *option;
	void *fields;
};

struct parser {
	struct vn_settings *settings;
	const struct vn_schema *schema;
	bool operand_given; /* in its form as an option */
	unsigned int count;
	struct known known[MAX_OPTIONS];
	struct option longs[MAX_OPTIONS + 1];
	char letters[2 * MAX_OPTIONS + 2];
};

static void
add_table(struct parser *parser, const struct vn_option *option, void *fields)
{
	for (; option->name; option++) {
		unsigned int index = parser->count++;
		char *letter = strchr(parser->letters, '\0');

		parser->known[index] = (struct known){option, fields};
		parser->longs[index] = (struct option){option->name, option->placeholder != NULL,
						       NULL, LONG_OPTION};
		if (option->letter) {
			letter[0] = option->letter;
			letter[1] = option->placeholder ? ':' : '\0';
		}
	}
}

static bool
is_eal_option(const char *word)
{
	if (word[1] != '-')
		return strchr("abcdlmnrsS", word[1]) != NULL;
	for (size_t i = 0; i < RTE_DIM(eal_long_options); i++)
		if (strcmp(word + 2, eal_long_options[i]) == 0)
			return true;
	return false;
}

static int
reject_option(const struct parser *parser, const char *word)
{
	if (is_eal_option(word))
		return vn_bad_input(
			"'%s' is an EAL option: put EAL options first and end them with "
			"'--', as in: vecnet-%s %s ... -- OPTIONS",
			word, parser->schema->name, word);
	return vn_bad_input("unknown option '%s': --help lists the options", word);
}

/* The entry for what getopt_long() returned. "word" gets the option as it was typed. */
static const struct known *
identify(const struct parser *parser, int key, char **argv, char *word, size_t size)
{
	int code = key == '?' || key == ':' ? optopt : key;
	const struct known *known = parser->known, *end = known + parser->count;

	if (code > 0 && code < LONG_OPTION) {
		snprintf(word, size, "-%c", code);
		while (known < end && known->option->letter != code)
			known++;
	} else {
		const char *typed = argv[optind - (optarg == argv[optind - 1] ? 2 : 1)];

		snprintf(word, size, "%.*s", (int)strcspn(typed, "="), typed);
		/* No abbreviations: a script that used one would break when an option is added. */
		while (known < end && strcmp(word + 2, known->option->name) != 0)
			known++;
	}
	return known < end ? known : NULL;
}

/* Apply the options that decide what else is read, or all the others. */
static int
apply_options(struct parser *parser, int argc, char **argv, bool early)
{
	int key, ret = 0;

	optind = 0;
	while (ret == 0 &&
	       (key = getopt_long(argc, argv, parser->letters, parser->longs, NULL)) >= 0) {
		char word[128];
		const struct known *known = identify(parser, key, argv, word, sizeof(word));

		if (!known)
			return reject_option(parser, word);

		const struct vn_option *option = known->option;

		if (key == ':')
			return vn_bad_input("%s needs a value: use %s %s", word, word,
					    option->placeholder);
		if (key == '?')
			return vn_bad_input("%s takes no value: use it alone", word);
		parser->operand_given |= parser->schema->operand &&
					 strcmp(option->name, parser->schema->operand) == 0;
		if (vn_option_is_early(option) == early)
			ret = vn_section_set(&parser->settings->main, option, known->fields,
					     option->placeholder ? optarg : "true", word,
					     (struct vn_location){0});
	}
	return ret;
}

static int
apply_operands(const struct parser *parser, int count, char **words)
{
	const struct vn_schema *schema = parser->schema;
	char text[65536];
	size_t len = 0;

	if (count == 0)
		return 0;
	if (!schema->operand)
		return vn_bad_input("unexpected argument '%s': --help lists the options", words[0]);
	if (parser->operand_given)
		return vn_bad_input("--%s is given, and so is '%s': keep one", schema->operand,
				    words[0]);
	for (int i = 0; i < count && len < sizeof(text); i++)
		len += snprintf(text + len, sizeof(text) - len, i ? " %s" : "%s", words[i]);
	if (len >= sizeof(text))
		return vn_bad_input("the %s is too long: use under 64 KiB", schema->operand);
	return vn_section_set(
		&parser->settings->main, vn_option_find(schema->options, schema->operand),
		parser->settings->options, text, schema->operand, (struct vn_location){0});
}

/* Take what precedes "--" for the EAL. Returns how many words that used up. */
static int
take_eal_words(struct vn_settings *settings, int argc, char **argv)
{
	int end = 1;

	while (end < argc && strcmp(argv[end], "--") != 0)
		end++;
	if (end >= argc)
		return 0;
	settings->has_eal = true;
	for (int i = 1; i < end; i++)
		if (!vn_words_add(&settings->eal, argv[i], strlen(argv[i])))
			return vn_bad_input("too many EAL arguments: use under %d", VN_MAX_WORDS);
	return end;
}

int
vn_cmdline_read(struct vn_settings *settings, int argc, char **argv)
{
	struct parser parser = {.settings = settings, .schema = settings->schema, .letters = ":"};
	int ret = take_eal_words(settings, argc, argv);

	if (ret < 0)
		return ret;
	argc -= ret;
	argv += ret;
	add_table(&parser, settings->schema->options, settings->options);
	add_table(&parser, vn_common_options, settings);

	ret = apply_options(&parser, argc, argv, true);
	if (ret < 0 || settings->help || settings->version)
		return ret;
	if (settings->conf)
		ret = vn_config_file_read(settings, settings->conf);
	if (ret == 0)
		ret = apply_options(&parser, argc, argv, false);
	if (ret == 0)
		ret = apply_operands(&parser, argc - optind, argv + optind);
	return ret;
}

static void
print_table(const struct vn_option *option, FILE *stream)
{
	for (; option->name; option++) {
		char form[64];

		snprintf(form, sizeof(form), "--%s %s", option->name,
			 option->placeholder ? option->placeholder : "");
		if (option->letter)
			fprintf(stream, "  -%c, %-22s  %s\n", option->letter, form, option->help);
		else
			fprintf(stream, "      %-22s  %s\n", form, option->help);
	}
}

void
vn_cmdline_help(const struct vn_schema *schema, FILE *stream)
{
	fprintf(stream, "Usage: vecnet-%s [EAL options --] options", schema->name);
	if (schema->operand)
		fprintf(stream, " [%s]",
			vn_option_find(schema->options, schema->operand)->placeholder);
	fprintf(stream, "\n\n%s\n\n", schema->summary);
	print_table(schema->options, stream);
	fputc('\n', stream);
	print_table(vn_common_options, stream);
	fputs("\nPorts:\n"
	      "  vecring:DOMAIN/LINK[,master][,key=value]   a vecring link\n"
	      "  0000:03:00.0                               a PCI device\n"
	      "  net_null0,size=64                          a DPDK virtual device\n"
	      "  eth0                                       a kernel interface\n"
	      "  tap:IFNAME[,netns=NAME], veth:IFNAME       an ordinary container\n"
	      "  vhost:PATH[,client]                        a virtual machine\n"
	      "  bond:NAME[,mode=active-backup]             in a switch or vecnet-kni: a bond\n"
	      "  vxlan:VNI,local=IP,remote=IP,...           in a switch: a tunnel\n"
	      "\nExit status: 0 done, 1 failed while running, 2 bad usage or input, 3 a limit missed.\n",
	      stream);
}
