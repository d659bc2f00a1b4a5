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

std::string dimensions(dim3 size) {
  const std::array extent{size.x, size.y, size.z};
  const std::size_t used = extent[2] != 1 ? 3 : extent[1] != 1 ? 2 : 1;
  return fmt::format("dim3({})", fmt::join(std::span(extent).first(used), ", "));
}

std::string scalar_argument(std::string_view ptx_type, ByteView bytes) {
  const bool is_float = ptx_type == "f32" || ptx_type == "f64";
  const Scalar as_float = bytes.size() == 4 ? Scalar::f32 : Scalar::f64;
  if (is_float && is_spelled_exactly({{as_float, 1}, bytes.data(), 1}))
    return fmt::format("{}({})", type_name(as_float), number_literal(as_float, input::load(as_float, bytes.data(), 0)));
  // PTX has forgotten the sign, and a small negative number is likelier than a huge one.
  const Scalar scalar = bytes.size() == 1   ? Scalar::u8
                        : bytes.size() == 2 ? Scalar::i16
                        : bytes.size() == 4 ? Scalar::i32
                                            : Scalar::i64;
  return fmt::format("{}({})", type_name(scalar), number_literal(scalar, input::load(scalar, bytes.data(), 0)));
}

class Writer {
 public:
  Writer(const input::Input& input, const std::set<std::size_t>& kept, bool poisons) : kept_(kept), poisons_(poisons) {
    for (const input::Value& value : input.values) {
      const bool may_be_uploaded =
          value.is_recipe() && value.size() * input::size_of(value.type) <= input::kMaxListedBytes;
      drawn_.push_back(may_be_uploaded ? input::expanded(value) : value);
    }
  }

  std::string write(const protocol::Transcript& transcript) {
    for (const protocol::VariableRecord& variable : transcript.variables) {
      line("char* const {} = variable(module{}, {}, {});",
           declare({variable.address, variable.size, demangle(variable.name)}), variable.module,
           string_literal(variable.name), variable.is_managed);
    }
    const CommandList& commands = transcript.commands;
    for (; number_ < commands.size(); ++number_) {
      match(
          commands.all()[number_], [&](const Launch& launch) { add_launch(launch, commands.call_at(number_)); },
          [&](const auto& other) { add(other); });
    }
    return std::move(text_);
  }

 private:
  void add(const Allocate& allocate) {
    line("char* const {} = allocate{}({});", declare({*allocate.address, allocate.size, std::string(allocate.name)}),
         allocate.kind != MemoryKind::device ? "_managed" : "", allocate.size);
  }

  void add(const Free& free) {
    if (!free.is_buffer) line("release({});", place(free.address));
  }

  void add(const Fill& fill) {
    if (fill.size == 0 || (fill.is_poison && !poisons_)) return;
    line("fill({}, {:#04x}, {});{}", place(fill.to), fill.byte, fill.size, fill.is_poison ? "  // poison" : "");
  }

  void add(const Copy& copy) { line("copy({}, {}, {});", place(copy.to), place(copy.from), copy.size); }

  void add(const Download& download) {
    line("{}download({}, {});", kept_.contains(number_) ? fmt::format("const Bytes {} = ", download_name(number_)) : "",
         place(download.from), download.to.size());
  }

  void add(const Upload& upload) {
    if (upload.from.empty()) return;
    const input::Value* drawn = drawn_as(upload.from);
    Bytes bytes(upload.from.begin(), upload.from.end());
    const auto pointers = drawn == nullptr ? take_pointers(bytes, upload.to % kPointerSize, 0) : Pointers();
    const std::string to = place(upload.to);
    const std::string name = fmt::format("data{}", number_);
    constexpr std::size_t kMostOfOneByte = 64;
    if (bytes.size() > kMostOfOneByte && std::equal(bytes.begin() + 1, bytes.end(), bytes.begin())) {
      line("fill({}, {:#04x}, {});", to, bytes[0], bytes.size());
    } else if (drawn != nullptr && drawn->type.scalar == Scalar::text) {
      line("copy({}, {}, {});", to, string_literal(as_text(bytes)), bytes.size());
    } else {
      const input::ElementType type =
          drawn != nullptr ? drawn->type : input::ElementType{bytes.size() % 4 == 0 ? Scalar::u32 : Scalar::u8};
      const input::Elements elements{type, bytes.data(), bytes.size() / input::size_of(type)};
      text_ += array_definition(name, elements, drawn == nullptr || !is_spelled_exactly(elements));
      line("copy({0}, {1}, sizeof {1});", to, name);
    }
    for (const auto& [offset, pointer] : pointers) line("copy_pointer({}, {});", place(upload.to + offset), pointer);
  }

  void add_launch(const Launch& launch, const KernelCall& call) {
    text_ += (text_.ends_with("\n\n") ? "" : "\n") + comment(short_function_name(call.kernel.name), "  ");
    std::vector<std::string> arguments{fmt::format("{{{}, {}{}{}}}", dimensions(launch.grid), dimensions(launch.block),
                                                   launch.dynamic_shared_bytes != 0 || launch.is_cooperative
                                                       ? fmt::format(", {}", launch.dynamic_shared_bytes)
                                                       : "",
                                                   launch.is_cooperative ? ", true" : "")};
    for (const auto& [type, bytes] : call.arguments) arguments.push_back(argument(type, bytes, arguments.size()));
    const std::string kernel = fmt::format("module{}, {}", call.module, string_literal(call.kernel.name));
    if (call.kernel.max_dynamic_shared_bytes)
      line("allow_shared_bytes({}, {});", kernel, *call.kernel.max_dynamic_shared_bytes);
    line("launch({},\n         {});\n", kernel, fmt::join(arguments, ", "));
  }

  std::string argument(const std::string& type, Bytes bytes, std::size_t position) {
    // A launcher may bias a pointer, so that an index need not start at 0.
    constexpr std::uint64_t kMostBias = 1 << 20;
    const Pointers pointers =
        drawn_as(bytes) == nullptr && type != "f64" ? take_pointers(bytes, 0, kMostBias) : Pointers();
    if (!type.empty() && bytes.size() <= kPointerSize)
      return pointers.empty() ? scalar_argument(type, bytes) : pointers.front().second;
    const std::string name = fmt::format("argument{}_{}", number_, position);
    line("unsigned char {}[{}] = {{{}}};", name, bytes.size(), fmt::join(bytes, ", "));
    for (const auto& [offset, pointer] : pointers) line("with_pointer({}, {}, {});", name, offset, pointer);
    return name;
  }

  using Pointers = std::vector<std::pair<std::size_t, std::string>>;

  // Zeroes them, since addresses differ from run to run.
  Pointers take_pointers(Bytes& bytes, std::size_t misalignment, std::uint64_t most_distance) const {
    Pointers pointers;
    for (std::size_t at = (kPointerSize - misalignment) % kPointerSize; at + kPointerSize <= bytes.size();
         at += kPointerSize) {
      const auto address = load_unaligned<std::uint64_t>(&bytes[at]);
      const Extent* object = nearest(address);
      if (object == nullptr ||
          object->distance_to(address) >
              std::max<std::uint64_t>(most_distance, address == object->begin + object->size ? 1 : 0))
        continue;
      pointers.emplace_back(at, place(address));
      std::fill_n(&bytes[at], kPointerSize, 0);
    }
    return pointers;
  }

  // What was drawn is data, even if it looks like an address.
  const input::Value* drawn_as(ByteView bytes) const {
    const auto same = std::find_if(drawn_.begin(), drawn_.end(),
                                   [&](const input::Value& value) { return as_text(value.data) == as_text(bytes); });
    return same != drawn_.end() ? &*same : nullptr;
  }

  // Released objects count too, for a use after free. The latest at an address wins.
  const Extent* nearest(std::uint64_t address) const {
    const auto after = objects_.upper_bound(address);
    const Extent* next = after != objects_.end() ? &after->second : nullptr;
    if (after == objects_.begin()) return next;
    const Extent& before = std::prev(after)->second;
    return next != nullptr && next->distance_to(address) < before.distance_to(address) ? next : &before;
  }

  std::string place(std::uint64_t address) const {
    const Extent* object = nearest(address);
    if (object == nullptr) throw Error("the target uses device memory that it got without warpdiff's knowledge");
    if (address == object->begin) return object->name;
    return address > object->begin ? fmt::format("{} + {}", object->name, address - object->begin)
                                   : fmt::format("{} - {}", object->name, object->begin - address);
  }

  std::string declare(const Extent& object) {
    std::string name = "d_" + identifier(object.name);
    while (!names_.insert(name).second) name += fmt::format("_{}", number_);
    objects_[object.begin] = {object.begin, object.size, name};
    return name;
  }

  template <class... Args>
  void line(fmt::format_string<Args...> format, Args&&... args) {
    text_ += "  " + fmt::format(format, std::forward<Args>(args)...) + '\n';
  }

  const std::set<std::size_t>& kept_;
  bool poisons_;
  std::vector<input::Value> drawn_;
  std::map<std::uint64_t, Extent> objects_;  // each named as its variable is
  std::set<std::string> names_;
  std::size_t number_ = 0;  // the position of the command that is being written
  std::string text_;
};

}  // namespace

std::string download_name(std::size_t position) { return fmt::format("result{}", position); }

std::string statements_for(const protocol::Transcript& transcript, const input::Input& input,
                           const std::set<std::size_t>& kept, bool poisons) {
  return Writer(input, kept, poisons).write(transcript);
}

}  // namespace warpdiff::exporting
