// The one wire format of all messages. A frame is a payload's size, and then the payload: a message as CBOR.
#pragma once

#include <cstdint>

#include "support/bytes.hpp"

namespace warpdiff::protocol {

using PayloadSize = std::uint32_t;

// Both are defined for a Job, a SearchPlan, Settings, an Event and a Broadcast.

template <class Message>
Bytes to_frame(const Message& message);

// Throws an Error if the payload is damaged.
template <class Message>
Message from_payload(ByteView payload);

}  // namespace warpdiff::protocol
