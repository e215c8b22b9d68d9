/* SPDX-License-Identifier: BSD-3-Clause */
#include <float.h>
#include <unistd.h>

#include "ctl.h"
#include "util/clock.h"

#define DEFAULT_SECONDS 30
#define MOST_SECONDS 86400
#define RETRY_US 20000

/* A program opens its socket only once its ports and interfaces are there. */
static json_t *
find_ready(const struct options *options)
{
	json_t *programs = ask_everyone(options), *ready = json_array(), *status;
	const char *name;

	json_object_foreach (programs, name, status)
		if (!json_is_null(status))
			json_array_append_new(ready, json_string(name));
	json_decref(programs);
	return ready;
}

enum status
run_wait(const struct options *options)
{
	const uint64_t started = vn_now();
	double seconds = DEFAULT_SECONDS;
	json_t *ready;

	if (!number_argument(options, 0, DBL_TRUE_MIN, MOST_SECONDS, &seconds))
		return fail(options, BAD_INPUT, "wait '%.100s': use seconds above 0, up to %d",
			    options->words[0], MOST_SECONDS);
	while (json_array_size(ready = find_ready(options)) == 0) {
		json_decref(ready);
		if ((double)(vn_now() - started) >= seconds * VN_SECOND)
			return fail(options, FAILED,
				    "%s is not ready after %g s: see its log, or wait for longer",
				    options->instance ?: options->socket ?: "the program", seconds);
		usleep(RETRY_US);
	}
	if (options->json)
		print_json(json_pack("{s:O}", "ready", ready));
	json_decref(ready);
	return DONE;
}
