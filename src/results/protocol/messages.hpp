// What the warpdiff tool and a program's process say to each other: the tool sends a job, and the process answers with
// events. The messages are private to one version of warpdiff.
#pragma once

#include "results/protocol/events.hpp"
#include "results/protocol/jobs.hpp"

namespace warpdiff::protocol {

// The tool looks for the marker in an executable, so that it runs only programs that are linked with warpdiff. The flag
// makes a program act as a worker. Raise its number, and that of the variable below, whenever a message changes.
inline constexpr std::string_view kMarker = "warpdiff-worker-protocol=";
inline constexpr std::string_view kWorkerFlag = "--warpdiff-worker-protocol=12";
inline constexpr int kChannelDescriptor = 3;

// The same for a whole program. Its arguments are its own, so an environment variable gives it the number of its
// channel's descriptor. The marker must not change, or the tool could not recognise another version's programs.
inline constexpr std::string_view kWholeProgramMarker = "WARPDIFF_ORDINARY_CHANNEL_";
inline constexpr std::string_view kWholeProgramVariable = "WARPDIFF_ORDINARY_CHANNEL_12";

// A whole program counts as one target with one case. Ids hash this name, so renaming the program does not change them.
inline constexpr const char* kWholeProgramTarget = "main";

}  // namespace warpdiff::protocol
