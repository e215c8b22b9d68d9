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
	{"wait", "[SECONDS]", "return once a program is ready (default: give up after 30)", 0, 1, NULL, run_wait},
	{"port list", "", "show a program's ports", 0, 0, show_ports, NULL},
	{"port add", "PORT[,KEY...]", "add a port to a switch, written as for -i", 1, 1, show_added, NULL},
	{"port set", "PORT KEY[,KEY...]", "change its keys; no-KEY removes one", 2, INT_MAX, show_set, NULL},
	{"port del", "PORT", "delete one, by its number, name or label", 1, 1, show_deleted, NULL},
	{"container add", "NAME [KEY,...]", "attach an LXC, Podman or Docker container to a switch", 1, INT_MAX, NULL, run_container_add},
	{"container del", "NAME", "undo that", 1, 1, NULL, run_container_del},
	{"container list", "", "show the containers and their ports", 0, 0, NULL, run_container_list},
	{"container restore", "", "write their CDI files again, after a reboot", 0, 0, NULL, run_container_restore},
	{"container attach", "NAME", "for a runtime's hook: make its kernel interface", 1, 1, NULL, run_container_attach},
	{"reload", "", "have a switch read its file again, and apply the difference", 0, 0, show_reloaded, NULL},
	{"config show", "", "print a file that starts the same switch", 0, 0, show_configuration, NULL},
	{"restore", "", "put back its kernel addresses, after --restore later", 0, 0, show_nothing, NULL},
	{"trace", "[PORT] [EXPRESSION]", "say what becomes of each frame in a switch, and why", 0, INT_MAX, NULL, run_trace},
	{"capture", "[PORT] [EXPRESSION]", "record what a switch's ports receive and send", 0, INT_MAX, NULL, run_capture},
	{"fdb show", "[port PORT] [vlan ID]", "list a switch's addresses", 0, 4, NULL, NULL},
	{"fdb flush", "[port PORT] [vlan ID]", "forget those that it has learned", 0, 4, show_flushed, NULL},
	{"dump", "", "have a capture with --keep write what it holds", 0, 0, show_dumped, NULL},
	{"doctor", "[PCI-ADDRESS...]", "check that a host is set up to forward", 0, INT_MAX, NULL, run_doctor},
	{0},
};
/* clang-format on */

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
	     "  -c, --count N                     for trace and capture: stop after N frames\n"
	     "      --drops                       for those two: only frames that are dropped\n"
	     "  -w, --write FILE                  for capture: write pcapng; - is stdout\n"
	     "      --json                        print one JSON object, or one for each frame\n"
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
	char *keys = command->show == show_set ? join_keys(options->words + 1, options->count - 1)
					       : NULL;
	char *joined[] = {options->words[0], keys};
	struct options request = *options;
	struct answer answer;
	enum status status;

	if (keys) {
		request.words = joined;
		request.count = 2;
	}
	status = ask(&request, command->name, &answer);
	free(keys);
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
		options->command = command->name;
		options->words = words + used;
		options->count = count - used;
		if (options->count < command->least || options->count > command->most)
			return fail(options, BAD_INPUT, "use: vecnet-ctl %s %s", command->name,
				    command->arguments);
		if (options->root && command->run != run_doctor)
			return fail(options, BAD_INPUT, "--root is only for doctor: drop it");
		if ((options->frames || options->drops || options->file) &&
		    command->run != run_trace && command->run != run_capture)
			return fail(options, BAD_INPUT,
				    "-c, -w and --drops are for trace and capture: drop them");
		if (command->run && command->run != run_doctor && command->run != run_wait &&
		    check_named(options) != DONE)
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
					      {"count", required_argument, NULL, 'c'},
					      {"drops", no_argument, NULL, 'd'},
					      {"write", required_argument, NULL, 'w'},
					      {"json", no_argument, NULL, 'j'},
					      {"help", no_argument, NULL, 'h'},
					      {"version", no_argument, NULL, 'v'},
					      {0}};
	char *end;

	for (int key; (key = getopt_long(argc, argv, ":c:hw:", known, NULL)) >= 0;) {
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
		case 'c':
			options->frames = strtoll(optarg, &end, 10);
			if (*end != '\0' || options->frames < 1)
				return fail(options, BAD_INPUT,
					    "-c '%.100s': use a whole number from 1 up", optarg);
			break;
		case 'd':
			options->drops = true;
			break;
		case 'w':
			options->file = optarg;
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
