// The library as one unit, for the builds without separable compilation.
#include "bound.cu"
#include "clamp.cu"
