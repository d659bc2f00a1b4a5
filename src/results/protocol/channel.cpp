#include "results/protocol/channel.hpp"

#include <sys/socket.h>
#include <unistd.h>

#include "support/error.hpp"

namespace warpdiff::protocol {

std::pair<Channel, Channel> Channel::make_pair() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throw Error("cannot create a socket pair: {}", std::strerror(errno));
  }
  return {Channel(Descriptor(ends[0])), Channel(Descriptor(ends[1]))};
}

void Channel::send_frame(ByteView frame) const {
  while (!frame.empty()) {
    const ssize_t sent = TEMP_FAILURE_RETRY(::send(descriptor(), frame.data(), frame.size(), MSG_NOSIGNAL));
    if (sent < 0) return;
    frame = frame.subspan(sent);
  }
}

std::optional<Bytes> Channel::receive_payload() const {
  std::array<std::uint8_t, sizeof(PayloadSize)> size{};
  if (!socket_.read_exactly(size)) return std::nullopt;
  Bytes payload(std::bit_cast<PayloadSize>(size));
  if (!socket_.read_exactly(payload)) return std::nullopt;
  return payload;
}

}  // namespace warpdiff::protocol
