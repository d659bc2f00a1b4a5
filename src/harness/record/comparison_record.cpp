#include "harness/record/comparison_record.hpp"

#include "harness/target/difference.hpp"

namespace warpdiff::harness {
namespace {

using protocol::ComparisonRecord;
using protocol::ComparisonRule;

input::Elements component_of(const input::Elements& elements, std::size_t component) {
  const input::Scalar scalar = elements.type.scalar;
  return {.type = {.scalar = scalar, .components = 1},
          .data = bytes_of(elements).data() + component * input::size_of(scalar),
          .count = 1};
}

bool is_wrong(const Comparison& whole, const ComparisonRecord& record, std::size_t component) {
  const Comparison one{{.name = whole.name,
                        .actual = component_of(whole.actual, component),
                        .expected = component_of(whole.expected, component)},
                       whole.poison};
  if (is_identical(one)) return false;
  if (record.rule != ComparisonRule::near) return true;
  Tolerance tolerance = record.tolerance;
  tolerance.nmse = 0;  // it applies only to all elements together
  if (!record.bounds.empty()) tolerance.abs = std::max(0.0, record.bounds[component / whole.actual.type.components]);
  double unused_share = 0;
  return compare_near(one, tolerance, unused_share).has_value();
}

// Lists the wrong elements in `record`, and returns the first wrong component.
std::optional<std::uint64_t> find_wrong(const Comparison& comparison, const Difference& difference,
                                        ComparisonRecord& record) {
  if (difference.address == nullptr) return std::nullopt;
  const std::size_t width = comparison.actual.type.components;
  if (record.rule == ComparisonRule::same_elements || record.rule == ComparisonRule::targets_own ||
      record.rule == ComparisonRule::text) {
    record.wrong = {difference.index};
    return record.wrong.front() * width;
  }
  record.knows_all_wrong = true;
  std::optional<std::uint64_t> first;
  for (std::size_t component = 0; component < comparison.actual.count * width; ++component) {
    if (!is_wrong(comparison, record, component)) continue;
    first = first.value_or(component);
    record.wrong.push_back(component / width);
    component += width - 1 - component % width;  // skips the rest of the element
  }
  return first;
}

std::optional<protocol::DownloadPosition> origin_in(const TensorDownload& source, CommandRecorder& commands) {
  std::optional<protocol::DownloadPosition> origin = commands.origin_of(source.storage);
  if (origin) {
    origin->stride = source.element_size;
    origin->layout = source.layout;
  }
  return origin;
}

std::optional<protocol::DownloadPosition> origin_of(const Comparison& comparison, CommandRecorder& commands) {
  if (comparison.source != nullptr) return origin_in(*comparison.source, commands);
  const detail::StructField& field = comparison.field;
  const std::size_t stride = field.structs != nullptr ? field.struct_size : input::size_of(comparison.actual.type);
  const void* first = field.structs != nullptr ? field.structs : comparison.actual.data;
  std::optional<protocol::DownloadPosition> origin =
      commands.origin_of({static_cast<const std::uint8_t*>(first), comparison.actual.count * stride});
  if (origin) {
    origin->offset += field.offset;
    origin->stride = stride;
  }
  return origin;
}

}  // namespace

ComparisonRecord record_of(const Comparison& comparison, const Criterion& criterion, const Difference* difference,
                           CommandRecorder& commands, std::optional<std::uint64_t> traced) {
  const ByteView actual = bytes_of(comparison.actual);
  const ByteView expected = bytes_of(comparison.expected);
  ComparisonRecord record{.name = std::string(comparison.name),
                          .rule = criterion.rule,
                          .has_failed = difference != nullptr,
                          .actual_type = comparison.actual.type,
                          .expected_type = comparison.expected.type,
                          .actual = {actual.begin(), actual.end()},
                          .expected = {expected.begin(), expected.end()},
                          .shape = comparison.shape(),
                          .tolerance = criterion.tolerance};
  for (std::size_t index = 0; criterion.bounds != nullptr && index < criterion.bounds->count; ++index) {
    record.bounds.push_back(
        static_cast<double>(input::to_number(criterion.bounds->type.scalar, bits_at(*criterion.bounds, index))));
  }
  const std::size_t width = comparison.actual.type.components;
  record.traced = difference != nullptr ? find_wrong(comparison, *difference, record) : traced;
  if (record.traced >= comparison.actual.count * width) record.traced.reset();
  record.origin = origin_of(comparison, commands);
  if (record.origin && record.traced) {
    const std::size_t size = input::size_of(comparison.actual.type.scalar);
    const std::size_t first = record.origin->offset_of(*record.traced / width) + *record.traced % width * size;
    // Report the first byte's writer, unless the component has a byte that nothing wrote.
    for (std::size_t byte = 0; byte < size; ++byte) {
      protocol::LastWriter writer = commands.writer_of(record.origin->download, first + byte);
      if (byte == 0 || writer.type == protocol::LastWriter::Type::nothing) record.writer = std::move(writer);
    }
  }
  return record;
}

}  // namespace warpdiff::harness
