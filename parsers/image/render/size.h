#pragma once

typedef struct hr_size {
    int width, height; /* at bind time, HR_VARIES if unknown */
} hr_size;
