#include "results/protocol/broadcast_log.hpp"

#include <fcntl.h>

#include "results/protocol/frames.hpp"

namespace warpdiff::protocol {

void BroadcastLog::post(const Broadcast& broadcast) const { file_.append(to_frame(broadcast)); }

BroadcastReader::BroadcastReader(const std::string& path) : file_(open(path.c_str(), O_RDONLY | O_CLOEXEC)) {
  if (!file_.is_open()) throw Error("cannot read {}: {}", path, std::strerror(errno));
}

std::vector<Broadcast> BroadcastReader::take_new() {
  file_.read_to_end(unparsed_);
  std::vector<Broadcast> broadcasts;
  ByteView rest = unparsed_;
  while (rest.size() >= sizeof(PayloadSize)) {
    const auto size = load_unaligned<PayloadSize>(rest.data());
    const ByteView payload = rest.subspan(sizeof size);
    if (payload.size() < size) break;  // the frame is still being written
    broadcasts.push_back(from_payload<Broadcast>(payload.first(size)));
    rest = payload.subspan(size);
  }
  unparsed_ = Bytes(rest.begin(), rest.end());
  return broadcasts;
}

}  // namespace warpdiff::protocol
