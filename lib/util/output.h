/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A file that a program will write. It is checked before anything starts and opened only once the
 * ports are up, so that bad input creates and overwrites nothing.
 */
#ifndef VN_OUTPUT_H
#define VN_OUTPUT_H

#include <stdbool.h>
#include <stddef.h>

struct vn_output {
	const char *path; /* "-" is stdout */
	int fd;
};

/* Keep stdout for outputs, and send whatever a library prints there to stderr. */
void vn_output_init(void);

/*
 * Put stdout back, for a program that is about to run itself again. Returns false if a second run
 * would miss what this one has read from a pipe, or would have lost the reader of one.
 */
bool vn_output_restore(void);

/* Note a file that the program reads, so that no output can be the same one. */
int vn_output_protect(const char *option, const char *path);

/* Note a file that a driver will write. */
int vn_output_reserve(const char *option, const char *path);

/* Check that the path can be written and is not in use by another option. Waits for a FIFO. */
int vn_output_check(struct vn_output *output, const char *option, const char *path);

/* Whether it is a name of stdout or stderr. */
bool vn_output_is_inherited(const char *path);

/* For a name made while running: whether another option has that file. If so, this logs it. */
bool vn_output_is_claimed(const char *path, const char *option);

/* Create or empty the file. */
int vn_output_open(struct vn_output *output);

/* Returns how much was written. If that is not all, errno says why. */
size_t vn_output_write(const struct vn_output *output, const void *data, size_t len);

int vn_output_close(struct vn_output *output);

#endif
