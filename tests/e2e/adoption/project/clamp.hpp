#pragma once

// Lowers each value to the limit. Both pointers are to device memory.
void clamp_all(const int* values, int count, int limit, int* results);
