// Three spellings of "x == 0 and y == 0". Each result starts as (1, 2, 3), and each spelling that holds clears a field.
#pragma once

#include <vector_types.h>

void mark_zero_pairs(const int2* pairs, int count, int3* results);
