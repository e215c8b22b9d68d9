/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef VN_TEXT_FILE_H
#define VN_TEXT_FILE_H

/*
 * Read a small text file however its editor saved it: with a byte-order mark, in UTF-16, or with
 * CR or CRLF line ends. The result has none of those, and is the caller's to free.
 */
int vn_text_file_read(const char *path, char **text);

#endif
