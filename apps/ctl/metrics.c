/* SPDX-License-Identifier: BSD-3-Clause */

/* Prometheus's text format, which wants all the samples of one metric together. */
#include <string.h>

#include "ctl.h"
#include "util/text.h"

struct metric;

/* What is being printed. */
struct sample {
	const struct metric *metric;
	const char *program;
	const json_t *port; /* or NULL */
};

struct metric {
	const char *name, *help;
	bool of_ports;
	void (*print)(const struct sample *sample, json_t *object);
	const char *key;
};

static void
print_label(const char *separator, const char *name, const char *value)
{
	char text[PATH_MAX];

	snprintf(text, sizeof(text), "%s", value);
	vn_make_printable(text, "\n");
	printf("%s%s=\"", separator, name);
	for (const char *at = text; *at != '\0'; at++)
		printf(*at == '\n' ? "\\n" : strchr("\"\\", *at) ? "\\%c" : "%c", *at);
	putchar('"');
}

/* Takes over "value". The label may be NULL. */
static void
print_sample(const struct sample *sample, const char *label, const char *label_value, json_t *value)
{
	printf("vecnet_%s", sample->metric->name);
	print_label("{", "program", sample->program);
	if (sample->port) {
		printf(",port=\"%lld\"", number_at(sample->port, "port"));
		print_label(",", "name", text_at(sample->port, "name"));
		if (*text_at(sample->port, "label"))
			print_label(",", "label", text_at(sample->port, "label"));
	}
	if (label)
		print_label(",", label, label_value);
	fputs("} ", stdout);
	json_dumpf(value, stdout, JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));
	putchar('\n');
	json_decref(value);
}

static void
print_up(const struct sample *sample, json_t *program)
{
	bool up = !json_is_null(program);
	const json_t *worker;
	size_t i;

	json_array_foreach (json_object_get(program, "workers"), i, worker)
		up &= !json_is_true(json_object_get(worker, "stuck"));
	print_sample(sample, NULL, NULL, json_integer(up));
}

static void
print_warning(const struct sample *sample, json_t *program)
{
	print_sample(sample, NULL, NULL, json_integer(json_object_get(program, "warning") != NULL));
}

static void
print_number(const struct sample *sample, json_t *object)
{
	json_t *value = json_object_get(object, sample->metric->key);

	if (value)
		print_sample(sample, NULL, NULL, json_incref(value));
}

static void
print_link(const struct sample *sample, json_t *port)
{
	print_sample(sample, NULL, NULL, json_integer(strcmp(text_at(port, "link"), "up") == 0));
}

static void
print_waiting(const struct sample *sample, json_t *port)
{
	print_sample(sample, NULL, NULL,
		     json_integer(strcmp(text_at(port, "state"), "waiting") == 0));
}

static void
print_drops(const struct sample *sample, json_t *port)
{
	const char *reason;
	json_t *count;

	json_object_foreach (json_object_get(port, "drops"), reason, count)
		print_sample(sample, "reason", reason, json_incref(count));
}

static void
print_fill(const struct sample *sample, json_t *port)
{
	const json_t *link = json_object_get(port, "vecring");

	if (!link)
		return;
	print_sample(sample, "direction", "rx", json_real(real_at(link, "rx_fill")));
	print_sample(sample, "direction", "tx", json_real(real_at(link, "tx_fill")));
}

static void
print_member(const struct sample *sample, json_t *port)
{
	const json_t *member = json_object_get(port, "member");

	if (member)
		print_sample(sample, "bond", text_at(member, "bond"),
			     json_integer(strcmp(text_at(member, "state"), "active") == 0));
}

static void
print_remotes(const struct sample *sample, json_t *port)
{
	const json_t *remote;
	size_t i;

	json_array_foreach (json_object_get(json_object_get(port, "vxlan"), "remotes"), i, remote)
		print_sample(sample, "remote", text_at(remote, "address"),
			     json_integer(strcmp(text_at(remote, "state"), "reachable") == 0));
}

static void
print_capture(const struct sample *sample, json_t *program)
{
	const char *outcome;
	json_t *count;

	json_object_foreach (json_object_get(program, "capture"), outcome, count)
		if (strcmp(outcome, "seen") != 0)
			print_sample(sample, "outcome", outcome, json_incref(count));
}

static void
print_workers(const struct sample *sample, json_t *program)
{
	const json_t *worker;
	size_t i;

	json_array_foreach (json_object_get(program, "workers"), i, worker) {
		char number[24];

		snprintf(number, sizeof(number), "%zu", i);
		print_sample(sample, "worker", number, json_real(real_at(worker, "busy_seconds")));
	}
}

/* clang-format off */
static const struct metric metrics[] = {
	{"up", "Whether the program answered, and its workers run.", false, print_up, NULL},
	{"warning", "Whether something is wrong that vecnet-ctl top names.", false, print_warning, NULL},
	{"port_rx_packets_total", "Frames that the program got.", true, print_number, "rx_packets"},
	{"port_rx_bytes_total", "Their bytes, without the FCS.", true, print_number, "rx_bytes"},
	{"port_tx_packets_total", "Frames that the port took.", true, print_number, "tx_packets"},
	{"port_tx_bytes_total", "Their bytes, without the FCS.", true, print_number, "tx_bytes"},
	{"port_drops_total", "Frames that were not delivered.", true, print_drops, NULL},
	{"port_link_up", "Whether the port has a link.", true, print_link, NULL},
	{"port_waiting", "Whether the port waits for its device.", true, print_waiting, NULL},
	{"link_fill_ratio", "How full a vecring link's fullest ring is.", true, print_fill, NULL},
	{"bond_member_active", "Whether its bond sends on the port.", true, print_member, NULL},
	{"vxlan_remote_reachable", "Whether the tunnel has a way to the remote.", true, print_remotes, NULL},
	{"switch_macs", "Addresses learned on the port.", true, print_number, "macs"},
	{"capture_frames_total", "What became of the frames that capture saw.", false, print_capture, NULL},
	{"worker_busy_seconds_total", "Time in which the worker had work.", false, print_workers, NULL},
};
/* clang-format on */

static void
print_metric(const struct metric *metric, json_t *programs)
{
	struct sample sample = {.metric = metric};
	json_t *program, *port;
	size_t i;

	printf("# HELP vecnet_%s %s\n# TYPE vecnet_%s %s\n", metric->name, metric->help,
	       metric->name, strstr(metric->name, "_total") ? "counter" : "gauge");
	json_object_foreach (programs, sample.program, program) {
		if (!metric->of_ports) {
			metric->print(&sample, program);
			continue;
		}
		json_array_foreach (json_object_get(program, "ports"), i, port) {
			sample.port = port;
			metric->print(&sample, port);
		}
	}
}

enum status
run_metrics(const struct options *options)
{
	json_t *programs;

	if (options->json)
		return fail(options, BAD_INPUT,
			    "metrics has a format of its own: for JSON, use top");
	programs = ask_everyone(options);
	for (size_t i = 0; i < sizeof(metrics) / sizeof(metrics[0]); i++)
		print_metric(&metrics[i], programs);
	json_decref(programs);
	return DONE;
}
