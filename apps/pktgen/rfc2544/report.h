/* SPDX-License-Identifier: BSD-3-Clause */

/* The results in the log, as CSV, as JSON and as a page. */
#ifndef PKTGEN_RFC2544_REPORT_H
#define PKTGEN_RFC2544_REPORT_H

#include "results.h"

/* Show the table, write the files, and check the limits. */
int rfc2544_conclude(const struct rfc2544 *rfc2544);
void rfc2544_describe(const struct rfc2544 *rfc2544, struct json_t *root);

/* html.c. The context is a struct rfc2544. */
void rfc2544_print_html(const void *context, FILE *stream);

#endif
