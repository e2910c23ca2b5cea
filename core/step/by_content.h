/* A flag of a step's option, beside those of core/options/options.h. */
#pragma once

/* If the step calls hr_bind_content(), what it gives there stands for this option's value. A state
 * then fits the same file under any path. */
enum { HR_KNOWN_BY_CONTENT = 256 };
