#include "cli/output/npy_writer.h"

#include "cli/output/staging.h"

#include <inttypes.h>
#include <string.h>

#define PREAMBLE 10 /* magic, version and the header's length */
#define MOST_DIGITS 19

static char type_letter(hr_dtype dtype)
{
    /* That of bool, int, uint or float. */
    return hr_dtype_name(npy_stored_dtype(dtype))[0];
}

/* Its size does not depend on the number of rows, so that it can be rewritten at the end. */
static bool write_header(const npy_writer *npy)
{
    size_t item = hr_dtype_size(npy_stored_dtype(npy->dtype));
    cli_text header = {0};
    cli_add(&header, "{'descr': '%c%c%zu', 'fortran_order': False, 'shape': (",
            item == 1 ? '|' : '<', type_letter(npy->dtype), item);
    size_t longest = PREAMBLE + header.size + (size_t)npy->rank * (MOST_DIGITS + 2) + sizeof "), }";
    size_t size = (longest + 63) / 64 * 64 - PREAMBLE;
    for (int d = 0; d < npy->rank; d++)
        cli_add(&header, "%s%" PRId64, d ? ", " : "", npy->shape[d]);
    cli_add(&header, "%s), }", npy->rank == 1 ? "," : "");
    int written = fprintf(npy->file, "\x93NUMPY%c%c%c%c%-*s\n", 1, 0, (int)(size & 255),
                          (int)(size >> 8), (int)size - 1, header.data);
    cli_text_free(&header);
    return written > 0;
}

bool npy_open(npy_writer *npy, const char *path, hr_dtype dtype, const int64_t *shape, int rank)
{
    *npy = (npy_writer){.file = fopen(path, "wbe"), .dtype = dtype, .rank = rank};
    for (int d = 1; d < rank; d++) npy->shape[d] = shape[d];
    return npy->file && write_header(npy);
}

static bool write_widened(FILE *file, const uint16_t *halves, size_t count)
{
    uint32_t floats[4096];
    for (size_t at = 0; at < count; at += CLI_COUNT(floats)) {
        size_t run = CLI_MIN(count - at, CLI_COUNT(floats));
        for (size_t i = 0; i < run; i++) floats[i] = (uint32_t)halves[at + i] << 16;
        if (fwrite(floats, sizeof *floats, run, file) != run) return false;
    }
    return true;
}

bool npy_append(npy_writer *npy, const void *data, int64_t rows)
{
    size_t count = (size_t)rows;
    for (int d = 1; d < npy->rank; d++) count *= (size_t)npy->shape[d];
    npy->shape[0] += rows;
    if (npy->dtype == HR_BFLOAT16) return write_widened(npy->file, data, count);
    return !count || fwrite(data, hr_dtype_size(npy->dtype), count, npy->file) == count;
}

bool npy_finish(npy_writer *npy)
{
    bool written = fseek(npy->file, 0, SEEK_SET) == 0 && write_header(npy);
    bool closed = cli_close_synced(npy->file);
    npy->file = NULL;
    return written && closed;
}

void npy_abandon(npy_writer *npy)
{
    if (npy->file) fclose(npy->file);
    npy->file = NULL;
}
