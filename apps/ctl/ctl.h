/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef CTL_H
#define CTL_H

#include <jansson.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

enum status {
	DONE,
	FAILED,
	BAD_INPUT,
};

struct options {
	const char *instance, *socket, *root;
	bool json;

	/* Of a trace or a capture. */
	const char *file; /* or NULL */
	long long frames; /* 0 for no end */
	bool drops, quiet;
	bool streams; /* so nothing may be read ahead of its reader */

	const char *command; /* as typed, which may ask a program for others */
	int count;           /* of the words after the command's own */
	char **words;
};

/* Say why, on stderr and with --json on stdout too. Returns the status. */
__attribute__((format(printf, 3, 4))) enum status fail(const struct options *options,
						       enum status status, const char *format, ...);

/* The same for the error that a program has answered with. */
enum status fail_as_told(const struct options *options, const json_t *error);

/* Releases the object. */
void print_json(json_t *object);

struct answer {
	char *line; /* its first, and for most commands its only one */
	FILE *rest;
	char path[PATH_MAX]; /* of the socket that it came from */
};

/* client.c. Send a command to the one program that has it. Close the answer in any case. */
enum status ask(const struct options *options, const char *command, struct answer *answer);
void answer_close(struct answer *answer);

/* Keys may be given as several words, and so may the expression of allow=. Returns text to free. */
char *join_keys(char **words, int count);

/* Whether this is the last line of a list. An entry's own line ends in a comma or one brace. */
static inline bool
ends_an_answer(const char *line, size_t len)
{
	return len >= 2 && strcmp(line + len - 2, "]}") == 0;
}

/* The "status" of each program that the options allow, by instance. null is one that gave none. */
json_t *ask_everyone(const struct options *options);

/* Fails if the options name a program that is not there. */
enum status check_named(const struct options *options);

/* doctor/: check a host's set-up. */
enum status run_doctor(const struct options *options);

/* top.c. Leaves "*number" as it is if there is no such word. */
bool number_argument(const struct options *options, int index, double least, double most,
		     double *number);

/* top.c, links.c, wait.c and metrics.c */
enum status run_top(const struct options *options);
enum status run_links(const struct options *options);
enum status run_wait(const struct options *options);
enum status run_metrics(const struct options *options);

/* container/ */
enum status run_container_add(const struct options *options);
enum status run_container_del(const struct options *options);
enum status run_container_list(const struct options *options);
enum status run_container_restore(const struct options *options);
enum status run_container_attach(const struct options *options);

/* stream.c */
enum status run_trace(const struct options *options);
enum status run_capture(const struct options *options);

/* show.c: answers, for people. */
void show_ports(const json_t *answer);
void show_added(const json_t *answer);
void show_set(const json_t *answer);
void show_reloaded(const json_t *answer);
void show_configuration(const json_t *answer);
void show_nothing(const json_t *answer);
void show_deleted(const json_t *answer);
void show_flushed(const json_t *answer);
void show_dumped(const json_t *answer);

/* fdb.c. Returns false if the answer was cut short. */
bool show_fdb(const struct answer *answer);

/* screen.c. Any signal but SIGKILL leaves the terminal as it was found. */
void screen_open(void);
void screen_close(void);
void screen_draw(const char *text); /* whole lines */

/* Scroll "text", if not NULL, as keys are pressed. Returns false if the user quits. */
bool screen_wait(const char *text, int milliseconds);

/* table.c: columns as wide as their cells. Control characters are printed as '?'. */
#define MAX_COLUMNS 16

struct table {
	unsigned int columns;
	const char *sides; /* 'l' or 'r' for each column */
	size_t width[MAX_COLUMNS];
	size_t cells;
	char *text;
	size_t len;
	FILE *stream;
};

/* "headings" has a tab after each but the last. */
void table_begin(struct table *table, const char *sides, const char *headings);
__attribute__((format(printf, 2, 3))) void table_cell(struct table *table, const char *format, ...);
void table_end(struct table *table, FILE *out);

static inline const char *
text_at(const json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key)) ?: "";
}

/* "up" or "down", unless it waits or is disabled. */
static inline const char *
link_of(const json_t *port)
{
	return text_at(port,
		       *text_at(port, "state") && strcmp(text_at(port, "state"), "active") != 0
			       ? "state"
			       : "link");
}

static inline double
real_at(const json_t *object, const char *key)
{
	return json_number_value(json_object_get(object, key));
}

static inline long long
number_at(const json_t *object, const char *key)
{
	return json_integer_value(json_object_get(object, key));
}

#endif
