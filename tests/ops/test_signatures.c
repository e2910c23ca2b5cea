#include "executor/op/op.h"

#include <criterion/criterion.h>

Test(signatures, every_mark_is_read)
{
    const char *text = "X* Bias? Out==X:rows All*?:any";
    hr_role role;
    cr_assert(hr_next_role(&text, &role) && role.list && !role.optional);
    cr_assert(hr_next_role(&text, &role) && !role.list && role.optional);
    cr_assert(hr_next_role(&text, &role) && role.in_place_by_default && role.kind == HR_ROLE_ROWS);
    cr_assert_str_eq(role.name, "Out");
    cr_assert_str_eq(role.in_place_of, "X");
    cr_assert(hr_next_role(&text, &role) && role.list && role.optional && role.kind == HR_ROLE_ANY);
    cr_assert_not(hr_next_role(&text, &role));
}

Test(signatures, a_slip_is_an_unknown_kind)
{
    const char *const slips[] = {"X:indx Y", "X?* Y", "X:index? Y"};
    for (size_t i = 0; i < HR_COUNT(slips); i++) {
        const char *text = slips[i];
        hr_role role;
        cr_assert(hr_next_role(&text, &role) && role.kind == HR_ROLE_UNKNOWN, "%s", slips[i]);
        cr_assert_str_eq(text, "Y");
    }
}

static void check_signature(const hr_op_def *def, const char *text)
{
    hr_role role, input;
    for (int count = 1; hr_next_role(&text, &role); count++) {
        cr_assert_leq(count, HR_MAX_ROLES, "%s", def->name);
        cr_assert_neq(role.kind, HR_ROLE_UNKNOWN, "%s: %s", def->name, role.name);
        cr_assert(!*role.in_place_of || hr_find_role(def->inputs, role.in_place_of, &input),
                  "%s: %s", def->name, role.name);
    }
}

Test(signatures, no_op_has_a_slip)
{
    hr_program *program = hr_program_create();
    cr_assert(program && *program->ops);
    for (const hr_op_def *const *def = program->ops; *def; def++) {
        check_signature(*def, (*def)->inputs);
        check_signature(*def, (*def)->outputs);
    }
    hr_program_free(program);
}
