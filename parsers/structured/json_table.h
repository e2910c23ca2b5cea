/* Telling a whole table in one JSON object, as pandas' to_json() writes it, from a record. */
#pragma once

#include "io/text/json_tape.h"

typedef enum hr_json_table {
    HR_JSON_NO_TABLE,
    HR_JSON_TABLE_IF_ALONE, /* a record may look so too, but others would follow that */
    HR_JSON_TABLE
} hr_json_table;

hr_json_table hr_json_judge_table(const hr_json_token *object);

#define HR_JSON_TABLE_CAUSE                                                                     \
    "a record looks like a whole table, as pandas' to_json() writes one; write the table with " \
    "orient=\"records\""
