#include "input/format/file_format.hpp"

#include <algorithm>

#include "input/values/domain.hpp"
#include "input/values/enum_names.hpp"
#include "input/values/geometry.hpp"
#include "input/values/utf8.hpp"
#include "support/error.hpp"
#include "support/hash.hpp"

namespace warpdiff::input {
namespace {

constexpr std::array<std::uint8_t, 6> kMagic{0x89, 'W', 'D', 'I', 'F', 'F'};
constexpr std::size_t kChecksumSize = 4;
constexpr std::uint64_t kFormatWithEarlierCalls = 3;
constexpr std::uint64_t kFormatWithMultiprocessors = 4;
constexpr std::uint64_t kFormatWithTensors = 5;

// How a value's elements are written.
enum Encoding : std::uint8_t { kLiteral, kRecipe };

std::uint32_t checksum(ByteView bytes) { return static_cast<std::uint32_t>(stable_hash(bytes)); }

class InputWriter {
 public:
  // As LEB128.
  void number(std::uint64_t value) {
    for (; value >= 0x80; value >>= 7) bytes_.push_back(static_cast<std::uint8_t>(value | 0x80));
    bytes_.push_back(static_cast<std::uint8_t>(value));
  }

  void block(ByteView contents) {
    number(contents.size());
    bytes_.insert(bytes_.end(), contents.begin(), contents.end());
  }

  Bytes finish() {
    const std::uint32_t sum = checksum(bytes_);
    for (std::size_t i = 0; i < kChecksumSize; ++i) bytes_.push_back(static_cast<std::uint8_t>(sum >> 8 * i));
    return std::move(bytes_);
  }

 private:
  Bytes bytes_{kMagic.begin(), kMagic.end()};
};

Error damaged(std::string_view how) { return Error("damaged input: {}", how); }

class InputReader {
 public:
  explicit InputReader(ByteView bytes) : rest_(bytes) {}

  ByteView take(std::uint64_t size) {
    if (size > rest_.size()) throw damaged("it ends too early");
    const ByteView taken = rest_.first(size);
    rest_ = rest_.subspan(size);
    return taken;
  }

  std::uint64_t number() {
    std::uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
      const std::uint8_t byte = take(1)[0];
      value |= std::uint64_t{byte & 0x7fU} << shift;
      if (byte < 0x80) return value;
    }
    throw damaged("a number is too long");
  }

  template <class T>
  T number_up_to(std::uint64_t max, std::string_view what) {
    const std::uint64_t value = number();
    if (value > max) throw damaged(fmt::format("{} is not a valid {}", value, what));
    return static_cast<T>(value);
  }

  ByteView block() { return take(number()); }
  std::string text() { return std::string(as_text(block())); }
  std::size_t remaining() const { return rest_.size(); }

 private:
  ByteView rest_;
};

// Format 1 has no recipes, lists or UTF-8 strings.
bool needs_format_two(const Value& value) {
  return value.is_recipe() || value.shape == Shape::list || value.type.scalar == Scalar::character;
}

void write_elements(const Value& value, InputWriter& writer) {
  writer.number(value.is_recipe() ? kRecipe : kLiteral);
  if (!value.is_recipe()) return writer.block(value.data);
  writer.number(value.recipe.size());
  for (const Segment& segment : value.recipe) {
    writer.number(static_cast<std::uint64_t>(segment.pattern));
    writer.number(segment.count);
    writer.number(segment.seed);
    writer.number(segment.skip);
    writer.block(segment.elements);
  }
}

void read_recipe(InputReader& reader, Value& value) {
  for (std::uint64_t count = reader.number(); count > 0; --count) {
    Segment& segment = value.recipe.emplace_back();
    segment.pattern = reader.number_up_to<Pattern>(kPatternNames.size() - 1, "pattern");
    segment.count = reader.number();
    segment.seed = reader.number();
    segment.skip = reader.number();
    const ByteView elements = reader.block();
    segment.elements.assign(elements.begin(), elements.end());
  }
  if (const std::string problem = recipe_problem(value.type, value.recipe); !problem.empty()) {
    throw damaged("in a recipe, " + problem);
  }
}

void read_elements(InputReader& reader, Value& value) {
  if (reader.number_up_to<Encoding>(value.shape == Shape::array ? kRecipe : kLiteral, "encoding") == kRecipe) {
    return read_recipe(reader, value);
  }
  const ByteView data = reader.block();
  value.data.assign(data.begin(), data.end());
  if (data.size() % size_of(value.type) != 0 || (value.shape == Shape::scalar && value.size() != 1)) {
    throw damaged("a value's size does not fit its type");
  }
}

bool has_extents(const Value& value) { return value.shape == Shape::layout || value.is_tensor(); }

void write_extents(const Value& value, InputWriter& writer) {
  const Extents extents = has_extents(value) ? value.extents : Extents();
  writer.number(extents.rank());
  for (const std::size_t extent : extents) writer.number(extent);
}

void read_extents(InputReader& reader, Value& value) {
  for (auto rank = reader.number_up_to<std::size_t>(Extents::kMostDimensions, "count of dimensions"); rank > 0; --rank)
    value.extents.push_back(reader.number());
  if (const std::string problem = shape_problem(value.extents); !problem.empty())
    throw damaged("a tensor has " + problem);
  if (value.shape == Shape::layout) {
    if (!same_type(value.type, {Scalar::u64, 1}) || value.size() != value.extents.rank() + 1)
      throw damaged("a layout does not fit its shape");
  } else if (value.extents.rank() != 0 && !value.is_tensor()) {
    throw damaged("a tensor's elements do not fit its shape");
  }
}

Value read_value(InputReader& reader, std::uint64_t version) {
  const bool has_tensors = version >= kFormatWithTensors;
  Value value;
  take_name_with_enum_names(reader.text(), value);
  value.occurrence = reader.number_up_to<std::uint32_t>(UINT32_MAX, "occurrence");
  value.shape =
      reader.number_up_to<Shape>(static_cast<std::uint64_t>(has_tensors ? Shape::layout : Shape::list), "shape");
  value.type.scalar = reader.number_up_to<Scalar>(kScalarTraits.size() - 1, "type");
  value.type.components = reader.number_up_to<std::uint32_t>(kMaxListedBytes, "count of components");
  if (value.type.components == 0) throw damaged("a value's elements have no components");
  if (value.shape == Shape::choice) value.option = reader.number_up_to<std::uint32_t>(UINT32_MAX, "option");
  if (value.shape == Shape::list) {
    for (auto rows = reader.number_up_to<std::size_t>(kMaxRows, "count of rows"); rows > 0; --rows) {
      read_elements(reader, value.rows.emplace_back(empty_array(value.type)));
    }
  } else {
    read_elements(reader, value);
  }
  if (has_tensors) read_extents(reader, value);
  if (!has_valid_characters(value)) throw damaged("it has an invalid character");
  return value;
}

void write_call(const Input& input, std::uint64_t version, InputWriter& writer) {
  writer.number(input.poison);
  writer.number(input.schedule);
  writer.number(input.comparisons);
  writer.number(input.values.size());
  for (const Value& value : input.values) {
    writer.block(as_bytes(name_with_enum_names(value)));
    writer.number(value.occurrence);
    writer.number(static_cast<std::uint64_t>(value.shape));
    writer.number(static_cast<std::uint64_t>(value.type.scalar));
    writer.number(value.type.components);
    if (value.shape == Shape::choice) writer.number(value.option);
    if (value.shape == Shape::list) {
      writer.number(value.rows.size());
      for (const Value& row : value.rows) write_elements(row, writer);
    } else {
      write_elements(value, writer);
    }
    if (version >= kFormatWithTensors) write_extents(value, writer);
  }
}

void read_call(InputReader& reader, std::uint64_t version, Input& input) {
  input.poison = reader.number_up_to<std::uint8_t>(UINT8_MAX, "poison");
  input.schedule = reader.number();
  input.comparisons = reader.number();
  for (std::uint64_t count = reader.number(); count > 0; --count) {
    input.values.push_back(read_value(reader, version));
    if (version == 1 && needs_format_two(input.values.back()))
      throw damaged("a value is newer than its format version");
  }
}

bool holds_tensor(const Input& input) {
  return std::any_of(input.values.begin(), input.values.end(), has_extents) ||
         std::any_of(input.earlier.begin(), input.earlier.end(), holds_tensor);
}

std::uint64_t format_for(const Input& input) {
  if (holds_tensor(input)) return kFormatWithTensors;
  if (input.multiprocessors != 0) return kFormatWithMultiprocessors;
  return input.earlier.empty() ? kFormatWithEarlierCalls - 1 : kFormatWithEarlierCalls;
}

}  // namespace

bool has_magic_number(ByteView file) {
  return file.size() >= kMagic.size() && std::equal(kMagic.begin(), kMagic.end(), file.begin());
}

Bytes encode(const Input& input) {
  InputWriter writer;
  const std::uint64_t version = format_for(input);
  writer.number(version);
  writer.block(as_bytes(input.target));
  writer.block(as_bytes(input.reproduces));
  write_call(input, version, writer);
  if (version >= kFormatWithEarlierCalls) writer.number(input.earlier.size());
  for (const Input& call : input.earlier) write_call(call, version, writer);
  if (version >= kFormatWithMultiprocessors) writer.number(input.multiprocessors);
  return writer.finish();
}

Input decode(ByteView file) {
  if (!has_magic_number(file)) throw Error("not a warpdiff input: it lacks the magic number");
  InputReader reader(file.subspan(kMagic.size()));
  const std::uint64_t version = reader.number();
  if (version == 0) throw damaged("there is no format version 0");
  if (version > kFormatVersion) {
    throw Error("the input has format version {}, and this warpdiff reads up to {}: it is newer, or damaged", version,
                kFormatVersion);
  }
  Input input;
  input.target = reader.text();
  input.reproduces = reader.text();
  read_call(reader, version, input);
  if (version >= kFormatWithEarlierCalls) {
    for (auto count = reader.number_up_to<std::size_t>(kMostEarlierCalls, "count of earlier calls"); count > 0; --count)
      read_call(reader, version, input.earlier.emplace_back());
  }
  if (version >= kFormatWithMultiprocessors)
    input.multiprocessors = reader.number_up_to<std::uint32_t>(kMostMultiprocessors, "count of multiprocessors");
  const auto stored_sum = load_unaligned<std::uint32_t>(reader.take(kChecksumSize).data());
  if (reader.remaining() != 0) throw damaged("more bytes follow its end");
  if (stored_sum != checksum(file.first(file.size() - kChecksumSize))) throw damaged("its checksum is wrong");
  return input;
}

}  // namespace warpdiff::input
