#include "tool/export/statements.hpp"

#include <fmt/ranges.h>

#include <map>
#include <sstream>
#include <utility>

#include "input/values/domain.hpp"
#include "input/values/edit.hpp"
#include "results/commands/extent.hpp"
#include "support/error.hpp"
#include "support/overloaded.hpp"
#include "support/text.hpp"
#include "tool/export/calls.hpp"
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
  const bool names_cluster = launch.has_explicit_cluster && !launch.grid_counts_clusters;
  std::string members = dim3_literal(grid_as_given(launch)) + ", " + dim3_literal(launch.block);
  if (launch.dynamic_shared_bytes != 0 || launch.is_cooperative || names_cluster)
    members += fmt::format(", {}", launch.dynamic_shared_bytes);
  if (launch.is_cooperative || names_cluster) members += fmt::format(", {}", launch.is_cooperative);
  if (names_cluster) members += ", " + dim3_literal(launch.cluster);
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
  StatementWriter(const protocol::CommandLog& log, const input::Input& input, const StatementOptions& options)
      : log_(log), options_(options), calls_(log.needs_streams ? calls_on_streams() : calls_in_order()) {
    for (const protocol::HostFunctionAccess& access : log.host_function_accesses)
      accesses_of_call_[access.call].push_back(&access);
    for (const input::Value& value : input.values) {
      const bool may_be_uploaded =
          value.is_recipe() && value.size() * input::size_of(value.type) <= input::kMaxListedBytes;
      drawn_values_.push_back(may_be_uploaded ? input::expanded(value) : value);
    }
  }

  std::string write() {
    for (const protocol::VariableRecord& variable : log_.variables) {
      const MemoryKind kind = variable.is_managed ? MemoryKind::managed_variable : MemoryKind::variable;
      add_line("char* const {} = variable(module{}, {}, {});",
               declare(variable.address, variable.size, demangle(variable.name), kind), variable.module,
               string_literal(variable.name), variable.is_managed);
    }
    for (; position_ < log_.commands.size(); ++position_) {
      match(
          log_.commands.all()[position_],
          [&](const CommandList::CommandOnStream& entry) {
            may_be_busy_ |= entry.stream != kHost;
            std::visit([&](const auto& command) { this->add(entry.stream, command); }, entry.command);
          },
          [&](const StreamStep& step) { add_step(step); });
    }
    add_step(WaitForDevice{});  // it collects the errors of kernels that the case did not wait for
    if (const Extent* read = options_.read_at_end)
      add_line("Bytes storage = {};", calls_->download({.stream = kHost}, pointer_to(read->begin), read->size));
    return std::move(text_);
  }

 private:
  // A device address among bytes that were uploaded or passed to a kernel.
  struct Pointer {
    std::size_t offset;      // among those bytes
    std::string expression;  // such as "d_values + 4"
  };
  using Pointers = std::vector<Pointer>;

  struct Object : Extent {  // its name is that of its variable
    MemoryKind kind = MemoryKind::device;
  };

  void add(StreamId stream, const Allocate& allocate) {
    add_line("char* const {} = {};", declare(*allocate.address, allocate.size, allocate.name, allocate.kind),
             calls_->allocate(stream, allocate.kind, allocate.size));
  }

  void add(StreamId stream, const Free& free) {
    if (!free.is_buffer) add_statements(calls_->release(stream, free.kind, pointer_to(free.address)));
  }

  void add(StreamId stream, const Fill& fill) {
    if (fill.size == 0 || (fill.is_poison && !options_.fills_poison)) return;
    add_line("{}{}", calls_->fill(route(stream, fill.to), pointer_to(fill.to), fill.byte, fill.size),
             fill.is_poison ? "  // poison" : "");
  }

  void add(StreamId stream, const Copy& copy) {
    add_statements(
        calls_->copy({.stream = stream}, pointer_to(copy.to), pointer_to(copy.from), std::to_string(copy.size)));
  }

  void add(StreamId stream, const Download& download) {
    if (download.to.empty()) return;
    const Route how = route(stream, download.from);
    const bool is_kept = options_.kept_downloads.contains(position_);
    if (const auto racing = log_.racing_loads.find(position_); racing != log_.racing_loads.end())
      add_racing_load(racing->second);
    if (how.is_by_host_code && !is_kept) return;
    const std::string call = calls_->download(how, pointer_to(download.from), download.to.size());
    if (is_kept) {
      add_line("const Bytes {} = {};", download_name(position_), call);
    } else {
      add_line("{};", call);
    }
  }

  void add(StreamId stream, const Upload& upload) { add_upload(stream, upload, fmt::format("data{}", position_)); }

  // `name` is for the array that holds the bytes.
  void add_upload(StreamId stream, const Upload& upload, const std::string& name) {
    if (upload.from.empty()) return;
    const Route how = route(stream, upload.to);
    const input::Value* drawn = find_drawn(upload.from);
    Bytes bytes(upload.from.begin(), upload.from.end());
    const auto pointers =
        drawn == nullptr ? take_pointers(bytes, upload.to % kPointerSize, /*max_distance=*/0) : Pointers();
    const std::string to = pointer_to(upload.to);
    constexpr std::size_t kLongestListedRun = 64;  // more copies of one byte are written as a fill
    if (bytes.size() > kLongestListedRun && std::equal(bytes.begin() + 1, bytes.end(), bytes.begin())) {
      add_statements(calls_->fill(how, to, bytes[0], bytes.size()));
    } else if (drawn != nullptr && drawn->type.scalar == Scalar::text) {
      add_line("{}", calls_->copy(how, to, string_literal(as_text(bytes)), std::to_string(bytes.size())));
    } else {
      const input::ElementType word{bytes.size() % 4 == 0 ? Scalar::u32 : Scalar::u8};
      const input::ElementType type = drawn != nullptr ? drawn->type : word;
      const input::Elements elements{.type = type, .data = bytes.data(), .count = bytes.size() / input::size_of(type)};
      text_ += array_definition(name, elements, /*in_hex=*/drawn == nullptr || !is_spelled_exactly(elements));
      add_statements(calls_->copy(how, to, name, "sizeof " + name));
    }
    for (const auto& [offset, pointer] : pointers)
      add_statements(calls_->copy_pointer(how, pointer_to(upload.to + offset), pointer));
  }

  void add(StreamId stream, const Launch& launch) {
    const KernelCall& call = log_.commands.call_at(position_);
    text_ += (text_.ends_with("\n\n") ? "" : "\n") + comment(short_function_name(call.kernel.name), "  ");
    std::vector<std::string> arguments{shape_literal(launch)};
    for (const auto& [type, bytes] : call.arguments) arguments.push_back(argument(type, bytes, arguments.size()));
    const std::string kernel = fmt::format("module{}, {}", call.module, string_literal(call.kernel.name));
    if (call.kernel.max_dynamic_shared_bytes)
      add_line("allow_shared_bytes({}, {});", kernel, *call.kernel.max_dynamic_shared_bytes);
    if (call.kernel.cluster.allows_non_portable_size) add_line("allow_large_clusters({});", kernel);
    add_line("{}{},\n         {});\n", calls_->launch_opening(stream, launch.may_start_early), kernel,
             fmt::join(arguments, ", "));
  }

  void add_step(const StreamStep& step) {
    const auto* call = std::get_if<CallHost>(&step);
    if (std::holds_alternative<WaitForDevice>(step) && !std::exchange(may_be_busy_, false)) return;
    if (call == nullptr) return add_statements(calls_->step(step));
    may_be_busy_ = true;
    add_line("call_host({}, [=] {{", stream_name(call->stream));
    const std::string outer = std::exchange(text_, "");
    std::size_t number = 0;
    for (const protocol::HostFunctionAccess* access : accesses_of_call_[position_]) {
      const Object* object = nearest_object(access->address);
      if (object == nullptr || !object->contains(access->address, access->stored.size()))
        throw Error("a host function uses memory that is allocated after its launch, which cannot be exported");
      if (access->stored.empty()) add_racing_load(access->address);
      add_upload(kHost, {.to = access->address, .from = access->stored}, fmt::format("data{}_{}", position_, number++));
    }
    const std::string body = std::exchange(text_, outer);
    add_statements(body);
    add_line("}});");
  }

  void add_racing_load(Address address) { add_line("load_byte({});  // this races", pointer_to(address)); }

  Route route(StreamId stream, Address address) const {
    const Object* object = nearest_object(address);
    return {.stream = stream,
            .is_by_host_code = stream == kHost && object != nullptr && object->kind >= MemoryKind::pinned};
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
  const Object* nearest_object(std::uint64_t address) const {
    const auto after = objects_.upper_bound(address);
    const Object* next = after != objects_.end() ? &after->second : nullptr;
    if (after == objects_.begin()) return next;
    const Object& before = std::prev(after)->second;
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
  std::string declare(Address begin, std::uint64_t size, std::string_view label, MemoryKind kind) {
    std::string name = "d_" + identifier(label);
    while (names_.contains(name)) name += fmt::format("_{}", position_);
    names_.insert(name);
    objects_[begin] = {{.begin = begin, .size = size, .name = name}, kind};
    return name;
  }

  template <class... Args>
  void add_line(fmt::format_string<Args...> format, Args&&... args) {
    text_ += "  " + fmt::format(format, std::forward<Args>(args)...) + '\n';
  }

  // Indents each of the lines, of which there may be none.
  void add_statements(const std::string& statements) {
    std::istringstream lines(statements);
    for (std::string line; std::getline(lines, line);) add_line("{}", line);
  }

  const protocol::CommandLog& log_;
  const StatementOptions& options_;
  std::unique_ptr<Calls> calls_;
  std::map<std::uint64_t, std::vector<const protocol::HostFunctionAccess*>> accesses_of_call_;  // by position
  std::vector<input::Value> drawn_values_;
  std::map<std::uint64_t, Object> objects_;  // by address
  std::set<std::string> names_;
  std::size_t position_ = 0;  // of the command that is being written
  bool may_be_busy_ = true;   // false while another wait for the device would do nothing
  std::string text_;
};

}  // namespace

std::string download_name(std::size_t position) { return fmt::format("result{}", position); }

std::string statements_for(const protocol::CommandLog& command_log, const input::Input& input,
                           const StatementOptions& options) {
  return StatementWriter(command_log, input, options).write();
}

}  // namespace warpdiff::exporting
