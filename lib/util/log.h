/* SPDX-License-Identifier: BSD-3-Clause */

/* Everything that a program says goes to stderr through here, and never waits long for it. */
#ifndef VN_LOG_H
#define VN_LOG_H

#include <stdbool.h>
#include <stdio.h>

#define VN_LOG_MAX_LINE 2048

void vn_log_init(const char *program);

/* A new stream into the log, for a library that writes lines of its own. */
FILE *vn_log_stream(void);

/* One line, after the program's name. */
__attribute__((format(printf, 1, 2))) void vn_log(const char *format, ...);

/* Until called with NULL, also write what this thread logs to the stream. */
void vn_log_copy_to(FILE *stream);

/* For a retry that may fail as it did before: log nothing from this thread meanwhile. */
void vn_log_mute(bool on);

/* The terminal's size. Returns false if stderr is not a terminal that can be redrawn. */
bool vn_log_screen(unsigned int *columns, unsigned int *rows);

/* Show lines on the terminal until the next call, or the next line of the log, replaces them. */
void vn_log_redraw(const char *lines);

#endif
