/* SPDX-License-Identifier: BSD-3-Clause */
#include "log.h"

#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <rte_log.h>

#define PATIENCE_MS 1000

static const char *program_name;
static unsigned int lines_shown; /* guarded by stderr's own lock */

static __thread FILE *copy;

/* Lock stderr, unless nobody reads it: a full pipe must not keep us from signals and timers. */
static bool
begin(void)
{
	static bool stuck;

	flockfile(stderr);
	stuck = poll(&(struct pollfd){.fd = STDERR_FILENO, .events = POLLOUT}, 1,
		     stuck ? 0 : PATIENCE_MS) == 0;
	if (!stuck)
		return true;
	funlockfile(stderr);
	return false;
}

static void
erase(void)
{
	if (lines_shown > 0)
		fprintf(stderr, "\r\033[%uA\033[J", lines_shown);
	lines_shown = 0;
}

static ssize_t
write_dpdk_log(void *cookie __rte_unused, const char *text, size_t len)
{
	if (copy)
		fwrite(text, 1, len, copy);
	if (!begin())
		return (ssize_t)len;
	erase();
	fwrite(text, 1, len, stderr);
	fflush(stderr);
	funlockfile(stderr);
	return (ssize_t)len;
}

void
vn_log_init(const char *program)
{
	program_name = program;
	/* One write for each line, so that programs sharing a pipe do not mix their words. */
	setvbuf(stderr, NULL, _IOLBF, 0);
	rte_openlog_stream(
		fopencookie(NULL, "w", (cookie_io_functions_t){.write = write_dpdk_log}));
}

void
vn_log(const char *format, ...)
{
	va_list arguments;
	char line[2048];

	va_start(arguments, format);
	vsnprintf(line, sizeof(line), format, arguments);
	va_end(arguments);
	/* A name from the user must not start a line of its own or drive the terminal. */
	for (char *at = line; *at != '\0'; at++)
		if ((unsigned char)*at < ' ')
			*at = '?';
	if (copy)
		fprintf(copy, "%s\n", line);

	if (!begin())
		return;
	erase();
	fprintf(stderr, "%s: %s\n", program_name, line);
	funlockfile(stderr);
}

void
vn_log_copy_to(FILE *stream)
{
	copy = stream;
}

unsigned int
vn_log_columns(void)
{
	const char *term = getenv("TERM");
	struct winsize size;

	if (ioctl(STDERR_FILENO, TIOCGWINSZ, &size) < 0 || (term && strcmp(term, "dumb") == 0))
		return 0;
	return size.ws_col ? size.ws_col : 80;
}

void
vn_log_redraw(const char *lines)
{
	if (!begin())
		return;
	erase();
	fputs(lines, stderr);
	for (const char *at = lines; *at != '\0'; at++)
		lines_shown += *at == '\n';
	funlockfile(stderr);
}
