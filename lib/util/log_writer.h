/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The one thread that writes to stderr. A terminal or pipe that nobody reads blocks it alone: text
 * then waits in a buffer, and what does not fit is counted and dropped.
 */
#ifndef VN_LOG_WRITER_H
#define VN_LOG_WRITER_H

#include <sched.h>
#include <stdbool.h>
#include <stddef.h>

void vn_log_writer_start(const char *program);
void vn_log_writer_move(const cpu_set_t *cpus);

/*
 * While stderr keeps up, this returns once the text is out, so a crash loses none. "height" is the
 * number of its lines that the next text is to replace. Such text is skipped if stderr is behind.
 */
void vn_log_write(const char *text, size_t len, unsigned int height);

/* Wait for the buffer to empty, but not for long. exit() calls this. */
void vn_log_flush(void);

#endif
