#pragma once

#include "results/protocol/frames.hpp"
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

  // If the other end has closed, the message is lost, and the next `receive` returns nothing.
  void send(const Job& job) const { send_frame(to_frame(job)); }
  void send(const SearchPlan& plan) const { send_frame(to_frame(plan)); }
  void send(const Settings& settings) const { send_frame(to_frame(settings)); }
  void send(const Event& event) const { send_frame(to_frame(event)); }

  // Waits for a message of one of those four types. Empty once the other end has closed.
  template <class Message>
  std::optional<Message> receive() const {
    const std::optional<Bytes> payload = receive_payload();
    if (!payload) return std::nullopt;
    return from_payload<Message>(*payload);
  }

 private:
  void send_frame(ByteView frame) const;
  std::optional<Bytes> receive_payload() const;

  Descriptor socket_;
};

}  // namespace warpdiff::protocol
