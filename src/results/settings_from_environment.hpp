// Settings for a program that runs without the tool.
#pragma once

#include "results/protocol/messages.hpp"

namespace warpdiff::protocol {

// From the WARPDIFF_ variables. Throws an Error that names one with a bad value.
Settings settings_from_environment();
Limits limits_from_environment();

}  // namespace warpdiff::protocol
