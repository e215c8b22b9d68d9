/* SPDX-License-Identifier: BSD-3-Clause */

/* A view that fits the terminal, and the keys that move it. */
#include <locale.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>
#include <wchar.h>

#include "ctl.h"
#include "util/clock.h"

#define HOME_AND_CLEAR "\033[H\033[J"
#define SIDE_STEP 20

static struct termios saved_modes;
static bool reads_keys;
static int top_row, left_column;
static int last_top_row, last_left_column; /* as far as the view can be scrolled */

static void
take_keys(void)
{
	struct termios modes = saved_modes;

	modes.c_lflag &= ~(ICANON | ECHO);
	modes.c_cc[VMIN] = 1;
	tcsetattr(STDIN_FILENO, TCSANOW, &modes);
}

void
screen_close(void)
{
	if (reads_keys)
		tcsetattr(STDIN_FILENO, TCSANOW, &saved_modes);
}

/* The signal has its usual effect, with the terminal as it was found. Only a stop returns. */
static void
pass_on(int number)
{
	screen_close();
	signal(number, SIG_DFL);
	raise(number);
	sigaction(number, &(struct sigaction){.sa_handler = pass_on, .sa_flags = SA_NODEFER}, NULL);
	take_keys();
}

static void
end_wait(int number)
{
	(void)number;
}

void
screen_open(void)
{
	static const int signals[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGTSTP};
	const pid_t foreground = tcgetpgrp(STDIN_FILENO);

	setlocale(LC_CTYPE, "");
	sigaction(SIGWINCH, &(struct sigaction){.sa_handler = end_wait, .sa_flags = SA_RESTART},
		  NULL);
	/* A job in the background would be stopped for touching the keyboard. */
	reads_keys = (foreground < 0 || foreground == getpgrp()) &&
		     tcgetattr(STDIN_FILENO, &saved_modes) == 0;
	for (size_t i = 0; reads_keys && i < sizeof(signals) / sizeof(signals[0]); i++) {
		struct sigaction before;

		if (sigaction(signals[i], NULL, &before) == 0 && before.sa_handler != SIG_IGN)
			sigaction(
				signals[i],
				&(struct sigaction){.sa_handler = pass_on, .sa_flags = SA_NODEFER},
				NULL);
	}
	if (reads_keys)
		take_keys();
}

static struct winsize
screen_size(void)
{
	struct winsize size = {0};

	ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
	return (struct winsize){.ws_row = size.ws_row > 1 ? size.ws_row : 24,
				.ws_col = size.ws_col ?: 80};
}

/* Print the characters that lie wholly in these columns. Returns the whole line's width. */
static int
print_columns(const char *line, int first, int end)
{
	int column = 0;

	while (*line != '\n' && *line != '\0') {
		wchar_t character;
		const int len = mbtowc(&character, line, MB_CUR_MAX);
		const int width = len > 0 && wcwidth(character) >= 0 ? wcwidth(character) : 1;

		if (column >= first && column + width <= end)
			fwrite(len > 0 ? line : "?", 1, len > 0 ? len : 1, stdout);
		column += width;
		line += len > 0 ? len : 1;
	}
	return column;
}

static int
clamp(int value, int most)
{
	value = value < most ? value : most;
	return value > 0 ? value : 0;
}

static void
scroll(int rows, int columns)
{
	top_row = clamp(top_row + rows, last_top_row);
	left_column = clamp(left_column + columns, last_left_column);
}

void
screen_draw(const char *text)
{
	const struct winsize size = screen_size();
	const int height = size.ws_row - 1; /* the last row tells of the keys */
	int rows = 0, widest = 0, row = 0;
	char footer[128];

	for (const char *line = text; *line != '\0'; line = strchr(line, '\n') + 1, rows++) {
		const int width = print_columns(line, 1, 0);

		widest = width > widest ? width : widest;
	}
	last_top_row = rows - height;
	last_left_column = widest - size.ws_col;
	scroll(0, 0);
	fputs(HOME_AND_CLEAR, stdout);
	for (const char *line = text; *line != '\0'; line = strchr(line, '\n') + 1, row++) {
		if (row < top_row || row >= top_row + height)
			continue;
		print_columns(line, left_column, left_column + size.ws_col);
		putchar('\n');
	}
	snprintf(footer, sizeof(footer), "Lines %d to %d of %d%s.%s", top_row + 1,
		 clamp(top_row + height, rows), rows, widest > size.ws_col ? ", cut to fit" : "",
		 reads_keys ? " Arrows and space scroll, and q quits." : "");
	if (rows > height || widest > size.ws_col)
		print_columns(footer, 0, size.ws_col - 1);
	fflush(stdout);
}

/* An arrow or paging key is a sequence, of which one character tells it from the others. */
static void
obey(char key)
{
	const int page = screen_size().ws_row - 1;

	if (key == 'A' || key == 'B')
		scroll(key == 'A' ? -1 : 1, 0);
	else if (key == 'D' || key == 'C')
		scroll(0, key == 'D' ? -SIDE_STEP : SIDE_STEP);
	else if (key == '5' || key == '6' || key == ' ')
		scroll(key == '5' ? -page : page, 0);
}

bool
screen_wait(const char *text, int milliseconds)
{
	const uint64_t deadline = vn_now() + milliseconds * VN_MS;
	struct pollfd keyboard = {.fd = reads_keys ? STDIN_FILENO : -1, .events = POLLIN};

	for (uint64_t now; (now = vn_now()) < deadline;) {
		const int ready = poll(&keyboard, 1, (int)((deadline - now) / VN_MS + 1));
		char keys[64];
		const ssize_t count = ready > 0 ? read(STDIN_FILENO, keys, sizeof(keys)) : 0;

		if (ready > 0 && count <= 0)
			keyboard.fd = -1;
		for (ssize_t i = 0; i < count; i++) {
			if (keys[i] == 'q' || keys[i] == 'Q')
				return false;
			obey(keys[i]);
		}
		if (ready != 0 && text)
			screen_draw(text);
	}
	return true;
}
