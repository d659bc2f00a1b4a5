#include <warpdiff/warpdiff.hpp>

#include "kernels/tag_tw.cuh"
#include "kernels/tag_tw_faulty.cuh"
#include "oracles/tag_tw.hpp"

namespace {

constexpr std::size_t kRecordBytes = 8;

void check(warpdiff::Case& t, decltype(unpack_tag_tw)& launch) {
  const int count = t.value<int>("count", 1, 1024);
  const auto records = t.bytes("records", kRecordBytes * count);

  const auto device_records = t.upload("records", records);
  const auto tags = t.output<std::uint8_t>("tags", count);
  const auto tw = t.output<std::uint32_t>("tw", count);
  launch(device_records.data(), count, tags.data(), tw.data());

  const oracle::TagTw expected = oracle::tag_tw(records);
  t.expect_equal(tw, expected.tw);
  t.expect_equal(tags, expected.tags);
}

void tag_tw(warpdiff::Case& t) { check(t, unpack_tag_tw); }
void tag_tw_reported(warpdiff::Case& t) { check(t, faulty::unpack_tag_tw_reported); }

}  // namespace

WARPDIFF_TARGET(tag_tw);
WARPDIFF_TARGET(tag_tw_reported);
