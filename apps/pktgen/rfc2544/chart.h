/* SPDX-License-Identifier: BSD-3-Clause */

/* Line charts as inline SVG. The texts are the program's own, and are not escaped. */
#ifndef PKTGEN_CHART_H
#define PKTGEN_CHART_H

#include <stdbool.h>
#include <stdio.h>

#define CHART_MAX 32

struct chart {
	const char *title, *x_title, *y_title;
	unsigned int x_count, series_count;
	char x[CHART_MAX][8]; /* evenly spaced labels */
	struct series {
		char name[32];
		bool dashed;
		double y[CHART_MAX]; /* from 0 up, or NAN where there is none */
	} series[CHART_MAX];
};

/* Add a series with no points yet. */
struct series *chart_add(struct chart *chart, const char *name);

void chart_print(const struct chart *chart, FILE *stream);

#endif
