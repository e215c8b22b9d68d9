/* SPDX-License-Identifier: BSD-3-Clause */
#include "markup.h"

#include <jansson.h>

#include "app/json.h"

void
markup_print(const char *text, FILE *stream)
{
	/* Like JSON, XML must be valid UTF-8. It has no way to write a control character. */
	json_t *valid = vn_json_text(text);

	for (text = json_string_value(valid); text && *text != '\0'; text++) {
		if (strchr("<>&'\"", *text))
			fprintf(stream, "&#%d;", *text);
		else
			fputc((unsigned char)*text < ' ' ? '?' : *text, stream);
	}
	json_decref(valid);
}

int
markup_write(struct vn_output file, void (*print)(const void *context, FILE *stream),
	     const void *context)
{
	char *text = NULL;
	size_t len;
	FILE *stream;
	int ret;

	if (!file.path)
		return 0;
	stream = open_memstream(&text, &len);
	if (stream)
		print(context, stream);
	ret = !stream || fclose(stream) != 0 ? vn_no_memory() : vn_output_open(&file);
	if (ret == 0 && vn_output_write(&file, text, len) < len)
		ret = vn_failure("cannot write %s: %m", file.path);
	free(text);
	return ret < 0 ? ret : vn_output_close(&file);
}
