#include "parsers/text/table_text.h"

hr_status hr_bind_table_text(hr_binder *binder, int *slot, hr_error *err)
{
    hr_status status = hr_bind_input(binder, hr_field_is_bytes, "bytes", slot, err);
    /* In front, since the fields of a wide table fill the rest of the message. */
    if (status == HR_EINVAL && !hr_bind_earlier(binder, 0, &(hr_earlier_step){0}))
        hr_error_prefix(err, "parses text, so leave this step out if the source is a table "
                             "already, such as Parquet or a DataFrame");
    return status;
}
