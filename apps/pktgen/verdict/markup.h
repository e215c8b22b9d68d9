/* SPDX-License-Identifier: BSD-3-Clause */
/* What the reports in HTML, XML and CSV share. */
#ifndef PKTGEN_MARKUP_H
#define PKTGEN_MARKUP_H

#include <stdio.h>

#include "util/output.h"

/* Any bytes, as text or as an attribute's value. */
void markup_print(const char *text, FILE *stream);

/* Write the file with what "print" prints, if it was asked for. */
int markup_write(struct vn_output file, void (*print)(const void *context, FILE *stream),
		 const void *context);

#endif
