/* SPDX-License-Identifier: BSD-3-Clause */
#include "log.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "log_writer.h"
#include "text.h"

static const char *program_name = "vecnet";

static __thread FILE *copy;
static __thread bool muted;

static ssize_t
write_piece(void *cookie __attribute__((unused)), const char *text, size_t len)
{
	char piece[BUFSIZ + 1];

	if (muted)
		return (ssize_t)len;
	len = len < BUFSIZ ? len : BUFSIZ;
	*(char *)mempcpy(piece, text, len) = '\0';
	vn_make_printable(piece, "\n\t");
	if (copy)
		fwrite(piece, 1, len, copy);
	vn_log_write(piece, len, 0);
	return (ssize_t)len;
}

void
vn_log_init(const char *program)
{
	program_name = program;
	vn_log_writer_start(program);
}

FILE *
vn_log_stream(void)
{
	return fopencookie(NULL, "w", (cookie_io_functions_t){.write = write_piece});
}

void
vn_log(const char *format, ...)
{
	char message[VN_LOG_MAX_LINE], line[VN_LOG_MAX_LINE + 64];
	va_list arguments;

	if (muted)
		return;
	va_start(arguments, format);
	vsnprintf(message, sizeof(message), format, arguments);
	va_end(arguments);
	vn_make_printable(message, "");
	if (copy)
		fprintf(copy, "%s\n", message);
	vn_log_write(line, snprintf(line, sizeof(line), "%s: %s\n", program_name, message), 0);
}

void
vn_log_copy_to(FILE *stream)
{
	copy = stream;
}

void
vn_log_mute(bool on)
{
	muted = on;
}

bool
vn_log_screen(unsigned int *columns, unsigned int *rows)
{
	const char *term = getenv("TERM");
	struct winsize size;

	if (ioctl(STDERR_FILENO, TIOCGWINSZ, &size) < 0 || (term && strcmp(term, "dumb") == 0))
		return false;
	*columns = size.ws_col ?: 80;
	*rows = size.ws_row ?: 24;
	return true;
}

void
vn_log_redraw(const char *lines)
{
	unsigned int height = 0;

	for (const char *at = lines; *at != '\0'; at++)
		height += *at == '\n';
	vn_log_write(lines, strlen(lines), height);
}
