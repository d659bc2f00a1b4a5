#include "oracles/tag_tw.hpp"

namespace oracle {
namespace {

constexpr std::size_t kRecordBytes = 8;

int bit(std::uint8_t byte, int position) { return byte >> position & 1; }

}  // namespace

TagTw tag_tw(const std::vector<std::uint8_t>& records) {
  TagTw unpacked;
  for (std::size_t start = 0; start + kRecordBytes <= records.size(); start += kRecordBytes) {
    const std::uint8_t* record = &records[start];
    unpacked.tags.push_back(8 * bit(record[3], 6) + 4 * bit(record[7], 6) + record[5] % 4);
    std::uint32_t word = 0;
    for (const int position : {5, 4, 1, 0}) word = word * 256 + record[position];
    unpacked.tw.push_back(word);
  }
  return unpacked;
}

}  // namespace oracle
