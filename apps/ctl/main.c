/* SPDX-License-Identifier: BSD-3-Clause */
#include <getopt.h>
#include <stdarg.h>
#include <string.h>

#include "ctl.h"
#include "util/text.h"

struct command {
	const char *name, *arguments, *help;
	int least, most;
	void (*show)(const json_t *answer); /* for a program's answer; a list needs none */
	enum status (*run)(const struct options *options); /* for any other */
};

/* clang-format off */
static const struct command commands[] = {
	{"top", "[SECONDS [TIMES]]", "watch every program's rates, drops and load", 0, 2, NULL, run_top},
	{"links", "", "list the vecring links and their ends", 0, 0, NULL, run_links},
	{"metrics", "", "print every program's counters for Prometheus", 0, 0, NULL, run_metrics},
	{"port list", "", "show a program's ports", 0, 0, show_ports, NULL},
	{"port add", "PORT[,KEY...]", "add a port to a switch, written as for -i", 1, 1, show_added, NULL},
	{"port del", "PORT", "delete one, by its number or name", 1, 1, show_deleted, NULL},
	{"fdb show", "[port PORT] [vlan ID]", "list a switch's addresses", 0, 4, NULL, NULL},
	{"fdb flush", "[port PORT] [vlan ID]", "forget those that it has learned", 0, 4, show_flushed, NULL},
	{"dump", "", "have a capture with --keep write what it holds", 0, 0, show_dumped, NULL},
	{"doctor", "[PCI-ADDRESS...]", "check that a host is set up to forward", 0, INT_MAX, NULL, run_doctor},
	{0},
};
/* clang-format on */

/* Takes over "details", which are the error's further keys. */
static enum status
report(const struct options *options, enum status status, char *text, json_t *details)
{
	json_t *error;

	vn_make_printable(text, "\n");
	fprintf(stderr, "vecnet-ctl: %s\n", text);
	error = json_pack("{s:o, s:i, s:s}", "error",
			  json_string(text) ?: json_string("see stderr"), "status", status, "code",
			  status == BAD_INPUT ? "invalid" : "failed");
	json_object_update_new(error, details);
	if (options->json)
		print_json(json_incref(error));
	json_decref(error);
	return status;
}

enum status
fail(const struct options *options, enum status status, const char *format, ...)
{
	va_list arguments;
	char text[8192];

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	return report(options, status, text, json_object());
}

enum status
fail_as_told(const struct options *options, const json_t *error)
{
	char text[8192];

	snprintf(text, sizeof(text), "%s", text_at(error, "error"));
	return report(options, number_at(error, "status") == BAD_INPUT ? BAD_INPUT : FAILED, text,
		      json_pack("{s:O*, s:O*}", "code", json_object_get(error, "code"), "key",
				json_object_get(error, "key")));
}

void
print_json(json_t *object)
{
	json_dumpf(object, stdout, JSON_INDENT(2) | JSON_REAL_PRECISION(15));
	putchar('\n');
	json_decref(object);
}

static enum status
print_help(void)
{
	puts("Usage: vecnet-ctl [options] COMMAND\n\nLook inside running programs, and change them.\n");
	for (const struct command *command = commands; command->name; command++) {
		char form[64];

		snprintf(form, sizeof(form), "%s %s", command->name, command->arguments);
		printf("  %-32s  %s\n", form, command->help);
	}
	puts("\n      --instance NAME               which program (default: the only one that fits)\n"
	     "      --socket PATH                 the same, by its socket\n"
	     "      --root DIR                    for doctor: where sys and proc are (default: /)\n"
	     "      --json                        print one JSON object\n"
	     "  -h, --help                        show this text\n"
	     "      --version                     show the version\n"
	     "\nExit status: 0 done, 1 failed, 2 bad usage or input.");
	return DONE;
}

/* Returns how many words name the command, or 0. */
static int
match(const struct command *command, char **words, int count)
{
	char typed[64];

	for (int used = 1; used <= 2 && used <= count; used++) {
		snprintf(typed, sizeof(typed), used == 1 ? "%s" : "%s %s", words[0],
			 words[used - 1]);
		if (strcasecmp(typed, command->name) == 0)
			return used;
	}
	return 0;
}

/* Each of these returns false if the answer was cut short. */

static bool
copy_answer(const struct answer *answer)
{
	bool ended = !strchr(answer->line, '\n');
	char *line = NULL;
	size_t size;

	fputs(answer->line, stdout);
	for (ssize_t len; (len = getline(&line, &size, answer->rest)) > 0;) {
		fputs(line, stdout);
		ended = ends_an_answer(line, len);
	}
	putchar('\n');
	free(line);
	return ended;
}

static bool
show_answer(const struct command *command, const struct answer *answer)
{
	json_t *object;

	if (!command->show)
		return show_fdb(answer);
	object = json_loads(answer->line, 0, NULL);
	if (!object)
		return false;
	command->show(object);
	json_decref(object);
	return true;
}

static enum status
relay(const struct command *command, const struct options *options)
{
	struct answer answer;
	enum status status = ask(options, command->name, &answer);

	if (status == DONE &&
	    !(options->json ? copy_answer(&answer) : show_answer(command, &answer)))
		status = fail(options, FAILED, "the answer was cut short: see the program's log");
	answer_close(&answer);
	return status;
}

static enum status
run(struct options *options, char **words, int count)
{
	for (const struct command *command = commands; command->name; command++) {
		const int used = match(command, words, count);

		if (used == 0)
			continue;
		options->words = words + used;
		options->count = count - used;
		if (options->count < command->least || options->count > command->most)
			return fail(options, BAD_INPUT, "use: vecnet-ctl %s %s", command->name,
				    command->arguments);
		if (options->root && command->run != run_doctor)
			return fail(options, BAD_INPUT, "--root is only for doctor: drop it");
		if (command->run && command->run != run_doctor && check_named(options) != DONE)
			return FAILED;
		return command->run ? command->run(options) : relay(command, options);
	}
	if (count == 0)
		return fail(options, BAD_INPUT, "no command: --help lists them");
	return fail(options, BAD_INPUT, "unknown command '%s%s%s': --help lists them", words[0],
		    count > 1 ? " " : "", count > 1 ? words[1] : "");
}

static enum status
read_and_run(struct options *options, int argc, char **argv)
{
	static const struct option known[] = {{"instance", required_argument, NULL, 'i'},
					      {"socket", required_argument, NULL, 's'},
					      {"root", required_argument, NULL, 'r'},
					      {"json", no_argument, NULL, 'j'},
					      {"help", no_argument, NULL, 'h'},
					      {"version", no_argument, NULL, 'v'},
					      {0}};

	for (int key; (key = getopt_long(argc, argv, ":h", known, NULL)) >= 0;) {
		switch (key) {
		case 'i':
			options->instance = optarg;
			break;
		case 's':
			options->socket = optarg;
			break;
		case 'r':
			options->root = optarg;
			break;
		case 'j':
			options->json = true;
			break;
		case 'h':
			return print_help();
		case 'v':
			puts("vecnet-ctl " VECNET_VERSION);
			return DONE;
		default:
			for (int i = optind; i < argc; i++)
				options->json |= strcmp(argv[i], "--json") == 0;
			return fail(options, BAD_INPUT, "%s '%s': --help lists the options",
				    key == ':' ? "no value for" : "unknown option",
				    argv[optind - 1]);
		}
	}
	if (options->instance && options->socket)
		return fail(options, BAD_INPUT,
			    "--instance and --socket both name a program: keep one");
	return run(options, argv + optind, argc - optind);
}

int
main(int argc, char **argv)
{
	struct options options = {0};
	const enum status status = read_and_run(&options, argc, argv);

	options.json = false;
	if (fflush(stdout) != 0 || ferror(stdout))
		return fail(&options, FAILED, "cannot write to stdout: %m");
	return status;
}
