/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * vecnet-extcap, which Wireshark and tshark run. It lists the ports of running switches as
 * interfaces named vecnet-INSTANCE-NUMBER, with vecnet-INSTANCE-all for a whole switch.
 */
#include <getopt.h>
#include <stdlib.h>

#include "ctl.h"
#include "util/text.h"

#define PREFIX "vecnet-"

static void
print_interface(const char *instance, const char *port, const char *label, const char *name)
{
	char shown[512];

	snprintf(shown, sizeof(shown), "vecnet %s: %s%s%s%s", instance, *label ? "[" : "", label,
		 *label ? "] " : "", name);
	vn_make_printable(shown, "");
	/* The format has no way to quote its braces. */
	for (char *at = shown; (at = strpbrk(at, "{}"));)
		*at = *at == '{' ? '(' : ')';
	printf("interface {value=" PREFIX "%s-%s}{display=%s}\n", instance, port, shown);
}

static enum status
list_interfaces(void)
{
	json_t *programs = ask_everyone(&(struct options){0}), *program, *port;
	const char *instance;
	size_t i;

	puts("extcap {version=" VECNET_VERSION "}{display=vecnet's switches}");
	json_object_foreach (programs, instance, program) {
		/* Only a switch's ports can be removed, and only those that it switches have keys.
		 */
		if (!json_object_get(program, "removed") || strpbrk(instance, "{}\n"))
			continue;
		print_interface(instance, "all", "", "all ports");
		json_array_foreach (json_object_get(program, "ports"), i, port) {
			char number[24];

			snprintf(number, sizeof(number), "%lld", number_at(port, "port"));
			if (json_object_get(port, "keys"))
				print_interface(instance, number, text_at(port, "label"),
						text_at(port, "name"));
		}
	}
	json_decref(programs);
	return DONE;
}

static enum status
capture(struct options options, char *interface, char *filter)
{
	char *dash = interface ? strrchr(interface, '-') : NULL;

	if (!options.file || !dash || strncmp(interface, PREFIX, strlen(PREFIX)) != 0 ||
	    dash < interface + strlen(PREFIX))
		return fail(
			&options, BAD_INPUT,
			"give --fifo, and an --extcap-interface that --extcap-interfaces lists");
	*dash = '\0';
	options.instance = interface + strlen(PREFIX);
	options.words = (char *[]){strcmp(dash + 1, "all") == 0 ? dash : dash + 1, filter};
	options.count = filter ? 2 : 1;
	return run_capture(&options);
}

int
main(int argc, char **argv)
{
	static const struct option known[] = {
		{"extcap-interfaces", no_argument, NULL, 'L'},
		{"extcap-dlts", no_argument, NULL, 'D'},
		{"extcap-config", no_argument, NULL, 'O'},
		{"capture", no_argument, NULL, 'C'},
		{"extcap-version", optional_argument, NULL, 'v'},
		{"extcap-interface", required_argument, NULL, 'i'},
		{"extcap-capture-filter", required_argument, NULL, 'f'},
		{"fifo", required_argument, NULL, 'w'},
		{"drops", no_argument, NULL, 'd'},
		{0}};
	/* Wireshark shows whatever comes on stderr as an error. */
	struct options options = {.quiet = true};
	char *interface = NULL, *filter = NULL;
	int action = 0;

	for (int key; (key = getopt_long(argc, argv, "", known, NULL)) >= 0;) {
		action = strchr("LDOC", key) ? key : action;
		interface = key == 'i' ? optarg : interface;
		filter = key == 'f' ? optarg : filter;
		options.file = key == 'w' ? optarg : options.file;
		options.drops |= key == 'd';
	}
	if (action == 'L')
		return list_interfaces();
	if (action == 'C')
		return capture(options, interface, filter);
	if (action == 'D')
		puts("dlt {number=1}{name=EN10MB}{display=Ethernet}");
	else if (action == 'O')
		puts("arg {number=0}{call=--drops}{type=boolflag}{display=Only dropped frames}{tooltip=Each has its reason as a comment}");
	/* To a question about a filter alone, silence means yes. The switch judges it later. */
	else if (!filter)
		return fail(&options, BAD_INPUT,
			    "this is for Wireshark to run: use 'vecnet-ctl capture'");
	return DONE;
}
