/* SPDX-License-Identifier: BSD-3-Clause */

/* The far ends of many idle links. For each line of its input, it prints how many of them are up.
 */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>

#include <vecring.h>

int
main(int argc, char **argv)
{
	struct vecring **links = calloc(argc, sizeof(void *));
	char text[512];

	if (!links)
		err(1, "calloc");
	for (int i = 1; i < argc; i++) {
		links[i] = vecring_open(argv[i], text, sizeof(text));
		if (!links[i])
			errx(1, "%s", text);
	}
	while (fgets(text, sizeof(text), stdin)) {
		int up = 0;

		for (int i = 1; i < argc; i++)
			up += vecring_can_send(links[i]);
		printf("%d\n", up);
		fflush(stdout);
	}
	free(links);
	return 0;
}
