// The functions that the driver provides (PTX Writer's Guide to Interoperability, "System Calls").
#include <fmt/format.h>

#include <cstdio>
#include <regex>

#include "devices/context_limits.hpp"
#include "devices/printed_text.hpp"
#include "devices/sim/instructions/calls.hpp"
#include "devices/sim/memory/memory_access.hpp"

namespace warpdiff::sim {
namespace {

std::uint64_t argument(const Op& op, Warp& warp, unsigned lane, unsigned index) {
  return load_unaligned<std::uint64_t>(warp.local(lane) + op.offset + index * kTransferSlot);
}

void set_result(const Op& op, Warp& warp, unsigned lane, std::uint64_t result) {
  std::memcpy(warp.local(lane) + op.offset, &result, sizeof result);
}

// One thread's call of vprintf. Its arguments lie in a buffer, each aligned to its size.
class PrintfCall {
 public:
  PrintfCall(const Op& op, Warp& warp, unsigned lane)
      : op_(op), warp_(warp), lane_(lane), next_argument_(argument(op, warp, lane, 1)) {}

  // Returns the count of arguments, as CUDA's printf does.
  int print() {
    const Address format_address = argument(op_, warp_, lane_, 0);
    if (format_address == 0) return -1;
    const std::string format = read_string(format_address, SIZE_MAX);
    std::string text;
    for (std::size_t at = 0; at < format.size(); ++at) {
      const std::size_t end = format[at] == '%' ? format.find_first_not_of("#0- +*.123456789hlLjzt", at + 1) : at;
      if (end == at || end == std::string::npos) {
        text += format[at];
        continue;
      }
      text += convert(format.substr(at + 1, end - at - 1), format[end]);
      at = end;
    }
    devices::print_as_text(text, stdout);
    return arguments_;
  }

 private:
  std::uint8_t read_byte(Address address) {
    Accesses read(op_, warp_);
    read.object = resolve_object(warp_, op_.access, address);
    read.lanes = LaneMask{1} << lane_;
    if (!check_access(op_, warp_, lane_, address, read.object)) return 0;
    read.offsets.set(lane_, address - read.object.begin);
    warp_.state().announce(&Observer::on_print, read);
    return read.object.storage[lane_ * read.object.lane_stride + read.offsets[lane_]];
  }

  std::string read_string(Address address, std::size_t longest) {
    std::string text;
    while (text.size() < longest) {
      const std::uint8_t byte = read_byte(address++);
      if (byte == 0) break;
      text += static_cast<char>(byte);
    }
    return text;
  }

  template <class T>
  T take() {
    std::array<std::uint8_t, sizeof(T)> bytes{};
    next_argument_ = align_up(next_argument_, sizeof(T));
    for (std::uint8_t& byte : bytes) byte = read_byte(next_argument_++);
    ++arguments_;
    return load_unaligned<T>(bytes.data());
  }

  template <class T>
  static std::string formatted(const std::string& specification, T value) {
    std::string text(std::max(std::snprintf(nullptr, 0, specification.c_str(), value), 0), '\0');
    std::snprintf(text.data(), text.size() + 1, specification.c_str(), value);
    return text;
  }

  // Formats one conversion. `details` is the text between the % and `letter`. Only specifications that are known to be
  // safe reach the host's printf.
  std::string convert(const std::string& details, char letter) {
    static const std::regex& kDetails =
        *new std::regex(R"(([-#0 +]*)(\*|\d{0,4})(?:\.(\*|\d{0,4}))?(h{0,2}|l{1,2}|[Ljzt]))");
    std::smatch parts;
    if (letter == '%') return "%";
    if (!std::regex_match(details, parts, kDetails) || std::strchr("diouxXcspeEfFgGaA", letter) == nullptr) {
      return '%' + details + letter;
    }
    const auto number = [&](const std::string& given) {
      if (given == "*") return std::clamp(take<int>(), -9999, 9999);
      return given.empty() ? 0 : std::stoi(given);
    };
    const int width = number(parts[2]);
    const int precision = parts[3].matched ? number(parts[3]) : -1;
    const std::string start = fmt::format("%{}{}{}", parts.str(1), width != 0 ? std::to_string(width) : "",
                                          precision >= 0 ? fmt::format(".{}", precision) : "");
    const std::string length = parts[4];
    if (letter == 'p') return formatted(start + letter, take<void*>());
    if (letter == 's') {
      const auto address = take<Address>();
      return formatted(start + letter, address != 0 ? read_string(address, precision).c_str() : "(null)");
    }
    if (std::strchr("diouxXc", letter) == nullptr) return formatted(start + letter, take<double>());
    if (letter == 'c') return formatted(start + letter, take<int>());
    return length.empty() || length[0] == 'h' ? formatted(start + length + letter, take<int>())
                                              : formatted(start + "ll" + letter, take<long long>());
  }

  const Op& op_;
  Warp& warp_;
  unsigned lane_;
  Address next_argument_;
  int arguments_ = 0;
};

void run_printf(const Op& op, Warp& warp, LaneMask lanes) {
  for_each_lane(lanes, [&](unsigned lane) { set_result(op, warp, lane, PrintfCall(op, warp, lane).print()); });
}

// A GPU keeps part of its heap for itself: an H100 gave six allocations of 1 MiB from a heap of 8 MiB.
bool take_from_heap(devices::CaseState& state, std::uint64_t size) {
  constexpr std::size_t kOverhead = 128;  // a generous guess, for each allocation
  const std::size_t limit = devices::context_limits.heap_bytes;
  devices::HeapUse& heap = state.heap;
  heap.has_begun = true;
  if (size >= limit - std::min(heap.bytes, limit)) return false;
  heap.bytes += size;
  ++heap.allocations;
  if (heap.bytes + heap.allocations * kOverhead > limit / 2) {
    state.result.note_unchecked(
        "heap-size",
        "kernels took over half of the heap with malloc, which a GPU may refuse before the heap "
        "is full: raise cudaLimitMallocHeapSize");
  }
  return true;
}

// The memory may be from an earlier case, which this one has not counted.
void return_to_heap(devices::HeapUse& heap, std::size_t size) {
  heap.bytes -= std::min(heap.bytes, size);
  heap.allocations -= std::min<std::size_t>(heap.allocations, 1);
}

void run_malloc(const Op& op, Warp& warp, LaneMask lanes) {
  LaunchState& state = warp.state();
  for_each_lane(lanes, [&](unsigned lane) {
    const std::uint64_t size = argument(op, warp, lane, 0);
    if (!take_from_heap(*state.case_state, size)) return set_result(op, warp, lane, 0);
    const GlobalObject& object =
        state.memory.allocate_on_heap(fmt::format("malloc#{}", ++state.heap_allocations), size);
    std::memset(object.storage.get(), state.poison, size);
    state.announce(&Observer::on_fresh_memory, object.begin, size);
    set_result(op, warp, lane, object.begin);
  });
}

void run_free(const Op& op, Warp& warp, LaneMask lanes) {
  LaunchState& state = warp.state();
  for_each_lane(lanes, [&](unsigned lane) {
    const Address address = argument(op, warp, lane, 0);
    if (address == 0) return;
    const GlobalObject* object = state.memory.objects().starting_at(address);
    if (object == nullptr || !object->is_from_heap) {
      return warp.stop_illegal(op, lane, "a free of memory that is not from a kernel's malloc, or is already freed");
    }
    return_to_heap(state.case_state->heap, object->size);
    state.announce(&Observer::on_release, *object);
    state.case_state->note_freed({*object});
    state.memory.release(address);
  });
}

}  // namespace

Handler system_call_named(std::string_view name) {
  if (name == "vprintf") return run_printf;
  if (name == "malloc") return run_malloc;
  return name == "free" ? run_free : nullptr;
}

}  // namespace warpdiff::sim
