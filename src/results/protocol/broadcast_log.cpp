#include "results/protocol/broadcast_log.hpp"

#include <fcntl.h>

namespace warpdiff::protocol {
namespace {

// The text and the features follow it.
struct Header {
  std::uint64_t type;
  std::uint64_t worker;
  std::uint32_t text_bytes;
  std::uint32_t feature_bytes;
};

}  // namespace

void BroadcastLog::post(const Broadcast& notice) const {
  const Header header{static_cast<std::uint64_t>(notice.type), notice.worker,
                      static_cast<std::uint32_t>(notice.text.size()),
                      static_cast<std::uint32_t>(std::span(notice.features).size_bytes())};
  std::string record(reinterpret_cast<const char*>(&header), sizeof header);
  record += notice.text;
  record.append(reinterpret_cast<const char*>(notice.features.data()), header.feature_bytes);
  file_.append(as_bytes(record));
}

BroadcastReader::BroadcastReader(const std::string& path) : file_(open(path.c_str(), O_RDONLY | O_CLOEXEC)) {
  if (!file_.is_open()) throw Error("cannot read {}: {}", path, std::strerror(errno));
}

std::vector<Broadcast> BroadcastReader::take_new() {
  file_.read_to_end(unparsed_);
  std::vector<Broadcast> notices;
  ByteView rest = unparsed_;
  while (rest.size() >= sizeof(Header)) {
    const auto header = load_unaligned<Header>(rest.data());
    const ByteView body = rest.subspan(sizeof header);
    if (body.size() < header.text_bytes + header.feature_bytes) break;  // it is being written
    Broadcast& notice = notices.emplace_back(Broadcast{
        static_cast<Broadcast::Type>(header.type), std::string(as_text(body.first(header.text_bytes))), header.worker});
    for (std::size_t at = 0; at < header.feature_bytes; at += sizeof(std::uint32_t))
      notice.features.push_back(load_unaligned<std::uint32_t>(&body[header.text_bytes + at]));
    rest = body.subspan(header.text_bytes + header.feature_bytes);
  }
  unparsed_ = Bytes(rest.begin(), rest.end());
  return notices;
}

}  // namespace warpdiff::protocol
