#include "tool/export/statements.hpp"

#include <fmt/ranges.h>

#include <map>

#include "input/values/domain.hpp"
#include "input/values/edit.hpp"
#include "results/commands/extent.hpp"
#include "support/error.hpp"
#include "support/overloaded.hpp"
#include "support/text.hpp"
#include "tool/export/literals.hpp"

namespace warpdiff::exporting {
namespace {

using input::Scalar;

constexpr std::size_t kPointerSize = 8;

std::string dim3_literal(dim3 size) {
  if (size.z != 1) return fmt::format("dim3({}, {}, {})", size.x, size.y, size.z);
  if (size.y != 1) return fmt::format("dim3({}, {})", size.x, size.y);
  return fmt::format("dim3({})", size.x);
}

// An initialiser for the exported program's `Shape`, without the members at its end that have their defaults.
std::string shape_literal(const Launch& launch) {
  std::string members = dim3_literal(launch.grid) + ", " + dim3_literal(launch.block);
  if (launch.dynamic_shared_bytes != 0 || launch.is_cooperative)
    members += fmt::format(", {}", launch.dynamic_shared_bytes);
  if (launch.is_cooperative) members += ", true";
  return '{' + members + '}';
}

// PTX does not say whether a parameter is signed, and a small negative number is likelier than a huge positive one.
Scalar integer_parameter_type(std::size_t size) {
  switch (size) {
    case 1: return Scalar::u8;
    case 2: return Scalar::i16;
    case 4: return Scalar::i32;
    default: return Scalar::i64;
  }
}

std::string scalar_argument(std::string_view ptx_type, ByteView bytes) {
  const bool is_float = ptx_type == "f32" || ptx_type == "f64";
  const Scalar float_type = bytes.size() == 4 ? Scalar::f32 : Scalar::f64;
  const input::Elements as_float{.type = {float_type, 1}, .data = bytes.data(), .count = 1};
  const Scalar scalar = is_float && is_spelled_exactly(as_float) ? float_type : integer_parameter_type(bytes.size());
  return fmt::format("{}({})", type_name(scalar), number_literal(scalar, input::load(scalar, bytes.data(), 0)));
}

class StatementWriter {
 public:
  StatementWriter(const input::Input& input, const std::set<std::size_t>& kept_downloads, bool fills_poison)
      : kept_downloads_(kept_downloads), fills_poison_(fills_poison) {
    for (const input::Value& value : input.values) {
      const bool may_be_uploaded =
          value.is_recipe() && value.size() * input::size_of(value.type) <= input::kMaxListedBytes;
      drawn_values_.push_back(may_be_uploaded ? input::expanded(value) : value);
    }
  }

  std::string write(const protocol::CommandLog& command_log) {
    for (const protocol::VariableRecord& variable : command_log.variables) {
      add_line("char* const {} = variable(module{}, {}, {});",
               declare(variable.address, variable.size, demangle(variable.name)), variable.module,
               string_literal(variable.name), variable.is_managed);
    }
    const CommandList& commands = command_log.commands;
    for (; position_ < commands.size(); ++position_) {
      match(
          commands.all()[position_], [&](const Launch& launch) { add_launch(launch, commands.call_at(position_)); },
          [&](const auto& other) { add(other); });
    }
    return std::move(text_);
  }

 private:
  // A device address among bytes that were uploaded or passed to a kernel.
  struct Pointer {
    std::size_t offset;      // among those bytes
    std::string expression;  // such as "d_values + 4"
  };
  using Pointers = std::vector<Pointer>;

  void add(const Allocate& allocate) {
    add_line("char* const {} = allocate{}({});", declare(*allocate.address, allocate.size, allocate.name),
             allocate.kind != MemoryKind::device ? "_managed" : "", allocate.size);
  }

  void add(const Free& free) {
    if (!free.is_buffer) add_line("release({});", pointer_to(free.address));
  }

  void add(const Fill& fill) {
    if (fill.size == 0 || (fill.is_poison && !fills_poison_)) return;
    add_line("fill({}, {:#04x}, {});{}", pointer_to(fill.to), fill.byte, fill.size,
             fill.is_poison ? "  // poison" : "");
  }

  void add(const Copy& copy) { add_line("copy({}, {}, {});", pointer_to(copy.to), pointer_to(copy.from), copy.size); }

  void add(const Download& download) {
    const std::string call = fmt::format("download({}, {})", pointer_to(download.from), download.to.size());
    if (kept_downloads_.contains(position_)) {
      add_line("const Bytes {} = {};", download_name(position_), call);
    } else {
      add_line("{};", call);
    }
  }

  void add(const Upload& upload) {
    if (upload.from.empty()) return;
    const input::Value* drawn = find_drawn(upload.from);
    Bytes bytes(upload.from.begin(), upload.from.end());
    const auto pointers =
        drawn == nullptr ? take_pointers(bytes, upload.to % kPointerSize, /*max_distance=*/0) : Pointers();
    const std::string to = pointer_to(upload.to);
    const std::string name = fmt::format("data{}", position_);
    constexpr std::size_t kLongestListedRun = 64;  // more copies of one byte are written as a fill
    if (bytes.size() > kLongestListedRun && std::equal(bytes.begin() + 1, bytes.end(), bytes.begin())) {
      add_line("fill({}, {:#04x}, {});", to, bytes[0], bytes.size());
    } else if (drawn != nullptr && drawn->type.scalar == Scalar::text) {
      add_line("copy({}, {}, {});", to, string_literal(as_text(bytes)), bytes.size());
    } else {
      const input::ElementType word{bytes.size() % 4 == 0 ? Scalar::u32 : Scalar::u8};
      const input::ElementType type = drawn != nullptr ? drawn->type : word;
      const input::Elements elements{.type = type, .data = bytes.data(), .count = bytes.size() / input::size_of(type)};
      text_ += array_definition(name, elements, /*in_hex=*/drawn == nullptr || !is_spelled_exactly(elements));
      add_line("copy({0}, {1}, sizeof {1});", to, name);
    }
    for (const auto& [offset, pointer] : pointers)
      add_line("copy_pointer({}, {});", pointer_to(upload.to + offset), pointer);
  }

  void add_launch(const Launch& launch, const KernelCall& call) {
    text_ += (text_.ends_with("\n\n") ? "" : "\n") + comment(short_function_name(call.kernel.name), "  ");
    std::vector<std::string> arguments{shape_literal(launch)};
    for (const auto& [type, bytes] : call.arguments) arguments.push_back(argument(type, bytes, arguments.size()));
    const std::string kernel = fmt::format("module{}, {}", call.module, string_literal(call.kernel.name));
    if (call.kernel.max_dynamic_shared_bytes)
      add_line("allow_shared_bytes({}, {});", kernel, *call.kernel.max_dynamic_shared_bytes);
    add_line("launch({},\n         {});\n", kernel, fmt::join(arguments, ", "));
  }

  // Returns the argument's expression. A struct gets a variable, whose definition this writes.
  std::string argument(const std::string& type, Bytes bytes, std::size_t index) {
    // A launcher may pass a pointer that lies outside its buffer, so that the kernel's indices need not start at 0.
    constexpr std::uint64_t kMaxPointerOffset = 1 << 20;
    const Pointers pointers = find_drawn(bytes) == nullptr && type != "f64"
                                  ? take_pointers(bytes, /*misalignment=*/0, kMaxPointerOffset)
                                  : Pointers();
    if (!type.empty() && bytes.size() <= kPointerSize)
      return pointers.empty() ? scalar_argument(type, bytes) : pointers.front().expression;
    const std::string name = fmt::format("argument{}_{}", position_, index);
    add_line("unsigned char {}[{}] = {{{}}};", name, bytes.size(), fmt::join(bytes, ", "));
    for (const auto& [offset, pointer] : pointers) add_line("with_pointer({}, {}, {});", name, offset, pointer);
    return name;
  }

  // Finds the aligned words that point into an object, or at most `max_distance` bytes outside one. It zeroes them in
  // `bytes`, since addresses differ from run to run.
  Pointers take_pointers(Bytes& bytes, std::size_t misalignment, std::uint64_t max_distance) const {
    Pointers pointers;
    for (std::size_t at = (kPointerSize - misalignment) % kPointerSize; at + kPointerSize <= bytes.size();
         at += kPointerSize) {
      const auto address = load_unaligned<std::uint64_t>(&bytes[at]);
      const Extent* object = nearest_object(address);
      if (object == nullptr) continue;
      const bool is_end_pointer = address == object->begin + object->size;
      if (!is_end_pointer && object->distance_to(address) > max_distance) continue;
      pointers.push_back({.offset = at, .expression = pointer_to(address)});
      std::fill_n(&bytes[at], kPointerSize, 0);
    }
    return pointers;
  }

  // The drawn value that has exactly these bytes, or null. Such bytes are data, even if they look like an address.
  const input::Value* find_drawn(ByteView bytes) const {
    const auto same = std::find_if(drawn_values_.begin(), drawn_values_.end(),
                                   [&](const input::Value& value) { return as_text(value.data) == as_text(bytes); });
    return same != drawn_values_.end() ? &*same : nullptr;
  }

  // Freed objects count too, so that a use after free can be exported. Of several at one address, the latest counts.
  const Extent* nearest_object(std::uint64_t address) const {
    const auto after = objects_.upper_bound(address);
    const Extent* next = after != objects_.end() ? &after->second : nullptr;
    if (after == objects_.begin()) return next;
    const Extent& before = std::prev(after)->second;
    return next != nullptr && next->distance_to(address) < before.distance_to(address) ? next : &before;
  }

  std::string pointer_to(std::uint64_t address) const {
    const Extent* object = nearest_object(address);
    if (object == nullptr) throw Error("the target uses device memory that warpdiff did not see it allocate");
    if (address == object->begin) return object->name;
    if (address > object->begin) return fmt::format("{} + {}", object->name, address - object->begin);
    return fmt::format("{} - {}", object->name, object->begin - address);
  }

  // Records an object in device memory, and returns a new name for the variable that points to it.
  std::string declare(Address begin, std::uint64_t size, std::string_view label) {
    std::string name = "d_" + identifier(label);
    while (names_.contains(name)) name += fmt::format("_{}", position_);
    names_.insert(name);
    objects_[begin] = {.begin = begin, .size = size, .name = name};
    return name;
  }

  template <class... Args>
  void add_line(fmt::format_string<Args...> format, Args&&... args) {
    text_ += "  " + fmt::format(format, std::forward<Args>(args)...) + '\n';
  }

  const std::set<std::size_t>& kept_downloads_;
  bool fills_poison_;
  std::vector<input::Value> drawn_values_;
  std::map<std::uint64_t, Extent> objects_;  // by address; each has the name of its variable
  std::set<std::string> names_;
  std::size_t position_ = 0;  // of the command that is being written
  std::string text_;
};

}  // namespace

std::string download_name(std::size_t position) { return fmt::format("result{}", position); }

std::string statements_for(const protocol::CommandLog& command_log, const input::Input& input,
                           const std::set<std::size_t>& kept_downloads, bool fills_poison) {
  return StatementWriter(input, kept_downloads, fills_poison).write(command_log);
}

}  // namespace warpdiff::exporting
