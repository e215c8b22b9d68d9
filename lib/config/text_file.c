/* SPDX-License-Identifier: BSD-3-Clause */
#include "text_file.h"

#include <iconv.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "util/error.h"

#define MAX_SIZE ((size_t)1 << 20)
#define BUFFER_SIZE (2 * MAX_SIZE) /* UTF-8 takes at most 3 bytes where UTF-16 takes 2 */

static bool
from_utf16(char *raw, size_t raw_len, char *text, size_t *len)
{
	iconv_t converter = iconv_open("UTF-8", "UTF-16");
	size_t room = BUFFER_SIZE;

	if ((ssize_t)converter == -1)
		return false;
	iconv(converter, &raw, &raw_len, &text, &room);
	iconv_close(converter);
	*len = BUFFER_SIZE - room;
	return raw_len == 0;
}

static int
decode(const char *path, char *raw, size_t len, char *text)
{
	const char *from = raw;

	if (len > MAX_SIZE)
		return vn_bad_input("%s is over 1 MiB: is it the right file?", path);
	if (memcmp(raw, "\xff\xfe", 2) == 0 || memcmp(raw, "\xfe\xff", 2) == 0) {
		if (!from_utf16(raw, len, text, &len))
			return vn_bad_input("%s is not valid UTF-16: save it as UTF-8", path);
		from = text;
	}
	if (memchr(from, '\0', len))
		return vn_bad_input("%s is not text: save it as UTF-8", path);

	for (size_t i = memcmp(from, "\xef\xbb\xbf", 3) == 0 ? 3 : 0; i < len; i++) {
		if (from[i] == '\r' && from[i + 1] == '\n')
			continue;
		if (from[i] == '\r') {
			*text++ = '\n';
		} else if (memcmp(from + i, "\xc2\xa0", 2) == 0) {
			/* A no-break space, from text pasted out of a web page. */
			*text++ = ' ';
			i++;
		} else {
			*text++ = from[i];
		}
	}
	*text = '\0';
	return 0;
}

int
vn_text_file_read(const char *path, char **text)
{
	char *raw = calloc(1, BUFFER_SIZE), *decoded = calloc(1, BUFFER_SIZE);
	FILE *file = raw && decoded ? fopen(path, "re") : NULL;
	size_t len = file ? fread(raw, 1, MAX_SIZE + 1, file) : 0;
	int ret;

	if (!file || ferror(file))
		ret = vn_bad_input("cannot read %s: %m; check the path", path);
	else
		ret = decode(path, raw, len, decoded);
	if (file)
		fclose(file);
	free(raw);
	if (ret < 0)
		free(decoded);
	else
		*text = decoded;
	return ret;
}
