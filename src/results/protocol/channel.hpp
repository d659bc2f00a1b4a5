#pragma once

#include "results/protocol/messages.hpp"
#include "support/descriptor.hpp"

namespace warpdiff::protocol {

// One end of a two-way connection between processes.
class Channel {
 public:
  explicit Channel(Descriptor socket) : socket_(std::move(socket)) {}
  static std::pair<Channel, Channel> make_pair();

  int descriptor() const { return socket_.number(); }
  void close() { socket_ = Descriptor(); }

  // A message to an end that has closed is lost; the receiver's next call tells.
  void send(const Job& job) const;
  void send(const Event& event) const;

  // Empty once the other end has closed.
  std::optional<Job> receive_job() const;
  std::optional<Event> receive_event() const;

 private:
  void send_frame(ByteView frame) const;
  std::optional<Bytes> receive_frame() const;

  Descriptor socket_;
};

}  // namespace warpdiff::protocol
