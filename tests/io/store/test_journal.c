#include "io/store/journal.h"
#include "tests/support/fixtures.h"

static hr_status count_entry(void *count, const hr_journal_entry *entry, hr_error *err)
{
    (void)entry;
    (void)err;
    ++*(int *)count;
    return HR_OK;
}

Test(journal, an_entry_without_room_is_left_out_and_is_no_failure)
{
    hr_error err;
    hr_journal *journal;
    int count = 0;
    hr_journal_entry entry = {.size = 8};
    assert_ok(hr_journal_open(NULL, scratch_path("j"), 1, count_entry, &count, &journal, &err),
              err);
    assert_ok(hr_journal_add(journal, &entry, "contents", 100, &err), err);
    cr_assert_gt(entry.offset, 0);
    assert_ok(hr_journal_add(journal, &entry, "contents", 100, &err), err);
    cr_assert_eq(entry.offset, HR_JOURNAL_FULL);
    hr_journal_close(journal);
    assert_ok(hr_journal_open(NULL, scratch_path("j"), 1, count_entry, &count, &journal, &err),
              err);
    cr_assert_eq(count, 1);
    hr_journal_close(journal);
}
