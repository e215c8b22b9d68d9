/* SPDX-License-Identifier: BSD-3-Clause */

/* A command of vecnet-ctl, as a program meets it. It runs with the control lock held. */
#ifndef VN_COMMAND_H
#define VN_COMMAND_H

#include "runtime.h"

#define VN_MAX_ARGUMENTS 8

/* The rest of a long answer, made piece by piece as the client takes it. No lock is held then. */
struct vn_sequel {
	bool (*write)(struct vn_sequel *sequel, FILE *piece); /* false after the last piece */
	void (*free)(struct vn_sequel *sequel);

	/* A stream's pieces may be empty. It lasts until its client leaves, or it is told to end.
	 */
	bool is_stream;
	bool must_end;
};

struct vn_request {
	struct vn_runtime *rt;
	unsigned int count;
	const char *arguments[VN_MAX_ARGUMENTS];
	FILE *answer;              /* for one JSON object */
	FILE *log;                 /* has what the command logs, */
	char **logged;             /* here */
	struct vn_sequel **sequel; /* a command that writes only its start sets this */
};

/* A table ends with an entry that has no name. */
struct vn_command {
	const char *name;
	unsigned int least, most; /* arguments */

	/* Returns 0 or an error. What it logs on the way to an error goes to the client too. */
	int (*run)(const struct vn_request *request);
};

/* Answer with this object, and release it. */
int vn_answer(const struct vn_request *request, struct json_t *object);

/* The lines that the command has logged so far, as a list. */
struct json_t *vn_request_log(const struct vn_request *request);

/* A port as it is now: its object in the report, with its carrier and its settings. */
struct json_t *vn_describe_port(const struct vn_runtime *rt, const struct vn_port *port);

/* Those that every program has. */
extern const struct vn_command vn_status_commands[];

#endif
