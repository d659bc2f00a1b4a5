// The .approx instructions on f32. They give the result of the host's maths library in double precision, rounded to
// f32, so that it hardly depends on that library.
#pragma once

#include "devices/sim/instructions/lanewise.hpp"

namespace warpdiff::sim {

enum class Transcendental : std::uint8_t { ex2, lg2, sin, cos, tanh, rsqrt };

// The result for one operand. The Mode may have kFlushToZero.
float transcendental_of(Transcendental function, Mode mode, float operand);

// Gives the same bits for all lanes at once.
Handler transcendental_handler(Transcendental function);

}  // namespace warpdiff::sim
