#include "queues/mix/supply.h"

/* A rank with few records may get nothing from a pass by chance, so it tries more of them. */
#define LEAST_IDLE_RECORDS 4096

/* NULL if the next record has given exactly one row. */
static hr_irregular_record *next_irregular(const hr_supply_line *line)
{
    const hr_buf *all = &hr_supply_run(line)->irregular_records;
    if (line->irregular == HR_BUF_COUNT(*all, hr_irregular_record)) return NULL;
    hr_irregular_record *next = &HR_BUF_ITEMS(*all, hr_irregular_record)[line->irregular];
    return next->record == line->record ? next : NULL;
}

static void leave_run(hr_supply_line *line)
{
    line->used++;
    line->record = line->row = 0;
    line->irregular = 0;
}

/* Sets the position to the start of the run's next record. */
static void reach_record(hr_supply_line *line, const hr_run *run)
{
    hr_position reached = run->start;
    reached.records += line->record;
    reached.passes = line->position.passes;
    reached.steps = line->position.steps;
    reached.used = line->position.used;
    line->position = reached;
}

static void leave_record(hr_supply_line *line, const hr_irregular_record *irregular)
{
    const hr_run *run = hr_supply_run(line);
    line->record++;
    line->row += irregular ? irregular->rows : 1;
    line->irregular += irregular != NULL;
    reach_record(line, run);
    if (line->record == run->records && !run->status) leave_run(line);
}

static hr_supply_state end_pass(hr_supply_line *line)
{
    hr_position end = hr_supply_run(line)->start;
    leave_run(line);
    line->position = (hr_position){.epoch = end.epoch + 1,
                                   .passes = line->position.passes + 1,
                                   .steps = line->position.steps,
                                   .used = line->position.used};
    line->idle++;
    return line->idle > HR_MAX(end.records, LEAST_IDLE_RECORDS) ? HR_SUPPLY_BARREN
                                                                : HR_SUPPLY_ENDED_PASS;
}

hr_supply_state hr_supply_look(hr_supply_line *line)
{
    while (line->used < line->offered) {
        const hr_run *run = hr_supply_run(line);
        if (line->record == run->records) {
            if (run->status) return run->status == HR_END ? end_pass(line) : HR_SUPPLY_FAILED;
            leave_run(line);
            continue;
        }
        const hr_irregular_record *irregular = next_irregular(line);
        if (irregular && irregular->why) return HR_SUPPLY_READY;
        if (line->position.emitted < (irregular ? irregular->rows : 1)) return HR_SUPPLY_READY;
        line->idle++;
        leave_record(line, irregular);
    }
    return HR_SUPPLY_LACKS_RUN;
}

static int64_t count_tokens(const hr_rows *rows, int c, int64_t row)
{
    if (c < 0) return 0;
    const hr_column *column = &rows->columns[c];
    const hr_column_type *type = &rows->layout->types[c];
    if (type->kind == HR_COLUMN_LOOSE)
        return HR_BUF_ITEMS(column->loose, hr_loose_row)[row].shape[0];
    int levels = type->field.lod_levels;
    if (!levels) return type->field.shape[0];
    return hr_column_start(column, levels, row + 1) - hr_column_start(column, levels, row);
}

void hr_supply_take(hr_supply_line *line, hr_draw *draw)
{
    const hr_run *run = hr_supply_run(line);
    hr_irregular_record *irregular = next_irregular(line);
    int64_t emitted = line->position.emitted, given = hr_supply_given(line);
    draw->rows = hr_run_rows(run);
    draw->row = line->row + emitted;
    draw->why = irregular ? irregular->why : NULL;
    if (draw->why) {
        irregular->why = NULL;
    } else {
        line->position.steps++;
        line->position.used += count_tokens(draw->rows, line->terms->token_column, draw->row);
    }
    if (irregular && emitted + 1 < irregular->rows) {
        reach_record(line, run);
        line->position.emitted = emitted + 1;
    } else {
        line->idle++;
        leave_record(line, irregular);
    }
    if (hr_supply_given(line) > given) line->idle = 0;
    draw->after = line->position;
}
