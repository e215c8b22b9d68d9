/* SPDX-License-Identifier: BSD-3-Clause */

/* Rates, drops and load, from the difference between two answers. */
#include <string.h>
#include <unistd.h>

#include "ctl.h"
#include "util/scale.h"
#include "util/text.h"

#define RATES "port\tname\tlink\trx pps\trx bit/s\ttx pps\ttx bit/s"

/* A program's ports by their numbers. The caller releases it. */
static json_t *
index_ports(const json_t *program)
{
	json_t *index = json_object(), *port;
	char number[24];
	size_t i;

	json_array_foreach (json_object_get(program, "ports"), i, port) {
		snprintf(number, sizeof(number), "%lld", number_at(port, "port"));
		json_object_set(index, number, port);
	}
	return index;
}

/* The same port in the earlier answer, or NULL. */
static const json_t *
find_port(const json_t *index, const json_t *wanted)
{
	const json_t *port;
	char number[24];

	snprintf(number, sizeof(number), "%lld", number_at(wanted, "port"));
	port = json_object_get(index, number);
	return strcmp(text_at(port, "name"), text_at(wanted, "name")) == 0 ? port : NULL;
}

/* A count that has fallen was zeroed meanwhile. */
static double
rate(const json_t *before, const json_t *now, const char *key, double seconds)
{
	const double first = real_at(before, key), last = real_at(now, key);

	return before && seconds > 0 ? (last >= first ? last - first : last) / seconds : 0;
}

static void
add_drops(struct table *table, const json_t *before, const json_t *port, double seconds)
{
	json_t *drops = json_object_get(port, "drops"), *count;
	char text[256] = "";
	const char *reason;

	json_object_foreach (drops, reason, count)
		if (json_integer_value(count) > 0)
			snprintf(strchr(text, '\0'), sizeof(text) - strlen(text), "%s%s %s (%s/s)",
				 text[0] ? ", " : "", reason,
				 vn_scale(json_number_value(count)).text,
				 vn_scale(rate(json_object_get(before, "drops"), drops, reason,
					       seconds))
					 .text);
	table_cell(table, "%s", text);
}

/* Those that have received from the port meanwhile, or else the one that has its first queue. */
static void
add_workers(struct table *table, const json_t *before, const json_t *port, size_t workers)
{
	const json_t *queues = json_object_get(port, "rx_queues"), *queue;
	const json_t *earlier = json_object_get(before, "rx_queues");
	const json_t *first = json_object_get(json_array_get(queues, 0), "worker");
	char text[256] = "";
	size_t i;

	for (json_int_t worker = 0; worker < (json_int_t)workers; worker++) {
		bool busy = false;

		json_array_foreach (queues, i, queue)
			busy |= number_at(queue, "worker") == worker &&
				rate(json_array_get(earlier, i), queue, "packets", 1) > 0;
		if (busy)
			snprintf(strchr(text, '\0'), sizeof(text) - strlen(text), "%s%lld",
				 text[0] ? "," : "", worker);
	}
	if (!text[0] && json_is_integer(first))
		table_cell(table, "%lld", json_integer_value(first));
	else
		table_cell(table, "%s", text[0] ? text : "-");
}

static void
show_heading(FILE *out, const char *name, const json_t *before, const json_t *program,
	     double seconds)
{
	const json_t *worker;
	size_t i;

	fprintf(out, "%s: vecnet-%s[%lld], busy", name, text_at(program, "app"),
		number_at(program, "pid"));
	json_array_foreach (json_object_get(program, "workers"), i, worker) {
		const double load = rate(json_array_get(json_object_get(before, "workers"), i),
					 worker, "busy_seconds", seconds);

		fprintf(out, "%s %.0f%%", i ? "," : "", load < 1 ? 100 * load : 100);
		if (json_is_true(json_object_get(worker, "stuck")))
			fputs(" (stuck)", out);
		if (json_is_integer(json_object_get(worker, "cpu")))
			fprintf(out, " on CPU %lld", number_at(worker, "cpu"));
	}
	fputc('\n', out);
	if (json_object_get(program, "warning"))
		fprintf(out, "%s\n", text_at(program, "warning"));
}

static void
show_program(FILE *out, const char *name, const json_t *before, const json_t *program)
{
	const double seconds = real_at(program, "clock") - real_at(before, "clock");
	const size_t workers = json_array_size(json_object_get(program, "workers"));
	struct table table;
	const json_t *port;
	json_t *index;
	size_t i;

	if (number_at(before, "pid") != number_at(program, "pid"))
		before = NULL;
	index = index_ports(before);
	show_heading(out, name, before, program, seconds);
	table_begin(&table, workers > 1 ? "rllrrrrrl" : "rllrrrrl",
		    workers > 1 ? RATES "\tworker\tdropped" : RATES "\tdropped");
	json_array_foreach (json_object_get(program, "ports"), i, port) {
		const json_t *earlier = find_port(index, port);

		table_cell(&table, "%lld", number_at(port, "port"));
		table_cell(&table, *text_at(port, "label") ? "[%.64s] %s" : "%s%s",
			   text_at(port, "label"), text_at(port, "name"));
		table_cell(&table, "%s", link_of(port));
		table_cell(&table, "%s", vn_scale(rate(earlier, port, "rx_packets", seconds)).text);
		table_cell(&table, "%s",
			   vn_scale(rate(earlier, port, "rx_bytes", seconds) * 8).text);
		table_cell(&table, "%s", vn_scale(rate(earlier, port, "tx_packets", seconds)).text);
		table_cell(&table, "%s",
			   vn_scale(rate(earlier, port, "tx_bytes", seconds) * 8).text);
		if (workers > 1)
			add_workers(&table, earlier, port, workers);
		add_drops(&table, earlier, port, seconds);
	}
	table_end(&table, out);
	json_decref(index);
}

static void
show_all(FILE *out, const json_t *before, json_t *programs)
{
	const json_t *program;
	const char *name;

	json_object_foreach (programs, name, program) {
		if (json_is_null(program))
			fprintf(out, "%s: no answer; it is paused, or not yours\n", name);
		else
			show_program(out, name, json_object_get(before, name), program);
		fputc('\n', out);
	}
	if (json_object_size(programs) == 0)
		fputs("No vecnet program is running.\n", out);
}

/* Returns text to free, or NULL. */
static char *
make_view(const json_t *before, json_t *programs)
{
	char *text = NULL;
	size_t len;
	FILE *out = open_memstream(&text, &len);

	if (!out)
		return NULL;
	show_all(out, before, programs);
	if (fclose(out) == 0)
		vn_make_printable(text, "\n");
	return text;
}

/* Takes over "before". */
static void
watch(const struct options *options, json_t *before, bool redraws, int period_ms, long long times)
{
	char *view = NULL;

	for (; times > 0 && fflush(stdout) == 0 && screen_wait(redraws ? view : NULL, period_ms);
	     times--) {
		json_t *now = ask_everyone(options);

		free(view);
		view = make_view(before, now);
		if (view && redraws)
			screen_draw(view);
		else if (view)
			fputs(view, stdout);
		json_decref(before);
		before = now;
	}
	free(view);
	json_decref(before);
}

bool
number_argument(const struct options *options, int index, double least, double most, double *number)
{
	char *end;

	if (index >= options->count)
		return true;
	*number = strtod(options->words[index], &end);
	return *end == '\0' && *number >= least && *number <= most;
}

enum status
run_top(const struct options *options)
{
	const bool redraws = isatty(STDOUT_FILENO) && strcmp(getenv("TERM") ?: "", "dumb") != 0;
	double period = 1, times = redraws ? 1e18 : 1;
	json_t *before;

	if (!number_argument(options, 0, 0.1, 86400, &period) ||
	    !number_argument(options, 1, 1, 1e18, &times))
		return fail(options, BAD_INPUT,
			    "use 0.1 to 86400 seconds, and then how many times, as in: top 2 10");
	before = ask_everyone(options);
	if (options->json) {
		print_json(json_pack("{s:o}", "programs", before));
		return DONE;
	}
	if (redraws)
		screen_open();
	watch(options, before, redraws, (int)(period * 1000), (long long)times);
	if (redraws) {
		screen_close();
		putchar('\n');
	}
	return DONE;
}
