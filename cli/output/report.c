#include "cli/output/report.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define BAR_WIDTH 24
#define FIRST_DRAW_SECONDS 0.5
#define REDRAW_SECONDS 0.1

static struct {
    bool started, on_terminal, visible;
    double start, next_draw;
} bar;

void cli_warn(const char *format, ...)
{
    cli_text message = {0}, line = {0};
    va_list args;
    va_start(args, format);
    cli_vadd(&message, format, args);
    va_end(args);
    cli_add_printable(&line, message.data, message.size);
    cli_progress_clear();
    fprintf(stderr, "headrace: %s\n", cli_string(&line));
    cli_text_free(&message);
    cli_text_free(&line);
}

cli_exit cli_fail_with(const hr_error *err)
{
    bool usage = err->status == HR_EINVAL || err->status == HR_EEXIST;
    return cli_fail(usage ? CLI_BAD_USAGE : CLI_BAD_DATA, "%s", err->message);
}

cli_exit cli_fail_errno(const char *path, const char *action)
{
    return cli_fail(CLI_BAD_DATA, "%s: cannot %s: %s", path, action, strerror(errno));
}

double cli_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

static void draw(int64_t samples, double fraction, double seconds)
{
    cli_text line = {0};
    if (fraction >= 0) {
        fraction = CLI_MIN(fraction, 1.0);
        cli_add(&line, "[");
        for (int i = 0; i < BAR_WIDTH; i++)
            cli_add(&line, "%c", i < (int)(fraction * BAR_WIDTH) ? '#' : '.');
        cli_add(&line, "] %3.0f%%  ", 100 * fraction);
    }
    cli_add(&line, "%" PRId64 " samples, %.0f/s", samples, (double)samples / seconds);
    if (fraction > 0) cli_add(&line, ", %.0f s left", seconds * (1 - fraction) / fraction);
    fprintf(stderr, "\r%s\033[K", line.data);
    cli_text_free(&line);
    bar.visible = true;
}

void cli_progress(int64_t samples, double fraction)
{
    if (!bar.started) {
        const char *terminal = getenv("TERM");
        bar.started = true;
        bar.on_terminal = isatty(STDERR_FILENO) && !(terminal && strcmp(terminal, "dumb") == 0);
        bar.start = cli_now();
        bar.next_draw = bar.start + FIRST_DRAW_SECONDS;
    }
    if (!bar.on_terminal) return;
    double now = cli_now();
    if (now < bar.next_draw) return;
    bar.next_draw = now + REDRAW_SECONDS;
    draw(samples, fraction, now - bar.start);
}

void cli_progress_clear(void)
{
    if (bar.visible) fputs("\r\033[K", stderr);
    bar.visible = false;
}
