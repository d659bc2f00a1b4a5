#pragma once

// Multiplies each value by the factor. Both pointers are to device memory.
void launch_placeholder(const int* values, int count, int factor, int* results);
