/* SPDX-License-Identifier: BSD-3-Clause */
#include <stdarg.h>
#include <string.h>

#include "ctl.h"
#include "util/text.h"

void
table_begin(struct table *table, const char *sides, const char *headings)
{
	*table = (struct table){.columns = strlen(sides), .sides = sides};
	table->stream = open_memstream(&table->text, &table->len);
	for (unsigned int i = 0; i < table->columns; i++) {
		const int len = (int)strcspn(headings, "\t");

		table_cell(table, "%.*s", len, headings);
		headings += len + 1;
	}
}

void
table_cell(struct table *table, const char *format, ...)
{
	size_t *width = &table->width[table->cells++ % table->columns];
	va_list arguments;
	char cell[256];

	va_start(arguments, format);
	vsnprintf(cell, sizeof(cell), format, arguments);
	va_end(arguments);
	vn_make_printable(cell, "");
	if (strlen(cell) > *width)
		*width = strlen(cell);
	if (table->stream)
		fwrite(cell, 1, strlen(cell) + 1, table->stream);
}

void
table_end(struct table *table, FILE *out)
{
	size_t owed = 0; /* spaces, which the end of a line does without */

	if (!table->stream || fclose(table->stream) != 0)
		table->cells = 0;
	for (size_t i = 0, at = 0; i < table->cells; i++) {
		const unsigned int column = i % table->columns;
		const char *cell = table->text + at;
		const size_t len = strlen(cell), spare = table->width[column] - len;
		const bool right = table->sides[column] == 'r';

		owed += right ? spare : 0;
		if (len > 0) {
			fprintf(out, "%*s%s", (int)owed, "", cell);
			owed = 0;
		}
		owed += (right ? 0 : spare) + 2;
		if (column == table->columns - 1) {
			fputc('\n', out);
			owed = 0;
		}
		at += len + 1;
	}
	free(table->text);
}
