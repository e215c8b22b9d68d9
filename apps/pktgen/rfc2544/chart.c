/* SPDX-License-Identifier: BSD-3-Clause */
#include "chart.h"

#include <math.h>

#define WIDTH 480
#define HEIGHT 280
#define LEFT 68
#define TOP 12
#define PLOT_WIDTH (WIDTH - LEFT - 8)
#define PLOT_HEIGHT (HEIGHT - TOP - 48)
#define MOST_LABELS 11

/* Okabe and Ito's, which colour-blind readers can tell apart. */
static const char *const colours[] = {"#0072b2", "#d55e00", "#009e73", "#cc79a7",
				      "#e69f00", "#56b4e9", "#777777"};

static const char *
colour_of(unsigned int series)
{
	return colours[series % (sizeof(colours) / sizeof(colours[0]))];
}

struct series *
chart_add(struct chart *chart, const char *name)
{
	struct series *series = &chart->series[chart->series_count++];

	snprintf(series->name, sizeof(series->name), "%s", name);
	for (unsigned int i = 0; i < CHART_MAX; i++)
		series->y[i] = NAN;
	return series;
}

/* Returns the top of the axis: up to five steps of 1, 2 or 5 times a power of ten. */
static double
choose_scale(const struct chart *chart, double *step)
{
	double most = 0;

	for (unsigned int n = 0; n < chart->series_count; n++)
		for (unsigned int i = 0; i < chart->x_count; i++)
			most = fmax(most, chart->series[n].y[i]);
	if (most == 0)
		most = 1;
	*step = pow(10, floor(log10(most / 5)));
	*step *= most <= 5 * *step ? 1 : most <= 10 * *step ? 2 : most <= 25 * *step ? 5 : 10;
	return ceil(most / *step) * *step;
}

static double
x_of(const struct chart *chart, unsigned int index)
{
	return LEFT + PLOT_WIDTH * (index + 0.5) / chart->x_count;
}

static double
y_of(double value, double top)
{
	return TOP + PLOT_HEIGHT * (1 - value / top);
}

static void
print_axes(const struct chart *chart, double top, double step, FILE *stream)
{
	static const char *const prefixes[] = {"", "k", "M", "G"};
	const int power = top >= 1e9 ? 3 : top >= 1e6 ? 2 : top >= 1e4;

	for (int i = 0; i <= lround(top / step); i++)
		fprintf(stream,
			"<path class=grid d='M%d %.1fh%d'/><text x=%d y=%.1f text-anchor=end>%g%s</text>\n",
			LEFT, y_of(i * step, top), PLOT_WIDTH, LEFT - 6, y_of(i * step, top) + 4,
			i * step / pow(1000, power), prefixes[i > 0 ? power : 0]);
	for (unsigned int i = 0; i < chart->x_count; i += (chart->x_count - 1) / MOST_LABELS + 1)
		fprintf(stream, "<text x=%.1f y=%d text-anchor=middle>%s</text>\n", x_of(chart, i),
			TOP + PLOT_HEIGHT + 18, chart->x[i]);
	fprintf(stream,
		"<text x=%d y=%d text-anchor=middle>%s</text>\n"
		"<text transform='translate(14 %d) rotate(-90)' text-anchor=middle>%s</text>\n",
		LEFT + PLOT_WIDTH / 2, HEIGHT - 8, chart->x_title, TOP + PLOT_HEIGHT / 2,
		chart->y_title);
}

static void
print_series(const struct chart *chart, unsigned int index, double top, FILE *stream)
{
	const struct series *series = &chart->series[index];

	fprintf(stream, "<g color='%s'><polyline%s points='", colour_of(index),
		series->dashed ? " class=dashed" : "");
	for (unsigned int i = 0; i < chart->x_count; i++)
		if (!isnan(series->y[i]))
			fprintf(stream, "%.1f,%.1f ", x_of(chart, i), y_of(series->y[i], top));
	fputs("'/>\n", stream);
	for (unsigned int i = 0; i < chart->x_count; i++)
		if (!isnan(series->y[i]))
			fprintf(stream,
				"<circle cx=%.1f cy=%.1f r=%d><title>%s: %.10g</title></circle>\n",
				x_of(chart, i), y_of(series->y[i], top), series->dashed ? 2 : 4,
				series->name, series->y[i]);
	fputs("</g>\n", stream);
}

void
chart_print(const struct chart *chart, FILE *stream)
{
	double step;
	const double top = choose_scale(chart, &step);

	fprintf(stream, "<figure><h2>%s</h2>\n<svg viewBox='0 0 %d %d' role=img aria-label='%s'>\n",
		chart->title, WIDTH, HEIGHT, chart->title);
	print_axes(chart, top, step, stream);
	for (unsigned int i = chart->series_count; i-- > 0;)
		print_series(chart, i, top, stream);
	fputs("</svg>\n<figcaption>", stream);
	for (unsigned int i = 0; i < chart->series_count; i++)
		fprintf(stream, "<span><b style='color:%s'>&#9679;</b> %s</span> ", colour_of(i),
			chart->series[i].name);
	fputs("</figcaption></figure>\n", stream);
}
