// The part of Simulator that runs the stand-in of a library call.
#include <cstring>
#include <map>

#include "devices/footprint.hpp"
#include "devices/heartbeat.hpp"
#include "devices/library/operand_use.hpp"
#include "devices/sim/memory/object_parts.hpp"
#include "devices/sim/simulator.hpp"
#include "support/host_float_modes.hpp"

namespace warpdiff::sim {
namespace {

using devices::Operand;
using devices::OperandRun;
using devices::OperandUse;

// A Touch needs a place that outlives the call.
const Place* place_of_operand(const char* name) {
  static auto& places = *new std::map<std::string_view, Place>;
  const auto known = places.find(name);
  return &(known != places.end() ? known : places.emplace(name, named_place(name)).first)->second;
}

// One item of a call.
//
// To learn which results depend on undefined bytes, it is computed a second time with other values in those bytes. So a
// stand-in needs no rules for that, and a matrix may have unwritten rows whose results nothing uses.
class StandInItem {
 public:
  StandInItem(const devices::LibraryCall& call, std::int64_t item, devices::CaseState& state,
              const GlobalMemory& memory, const Observers& observers)
      : call_(call), item_(item), state_(state), memory_(memory), observers_(observers) {}

  void run(std::span<const OperandUse> uses) {
    elements_.resize(uses.size());
    varied_.resize(uses.size());
    for (std::size_t index = 0; index < uses.size(); ++index) gather(uses[index], elements_[index], varied_[index]);
    if (has_undefined_) {
      for (std::size_t index = 0; index < uses.size(); ++index) {
        if (varied_[index].empty()) varied_[index] = elements_[index];
      }
      call_.stand_in(call_.operands, varied_);
    }
    call_.stand_in(call_.operands, elements_);
    for (std::size_t index = 0; index < uses.size(); ++index) {
      if (uses[index].operand->is_written) scatter(uses[index], elements_[index], varied_[index]);
    }
  }

 private:
  // Each run lies in one object.
  template <class Visit>
  void for_each_run(const OperandUse& use, Visit visit) const {
    use.for_each_run(item_, [&](OperandRun run) {
      if (use.operand->where == Operand::Where::host) return visit(run);
      for_each_part(memory_, {run.address}, run.size, [&](std::size_t offset, std::size_t size) {
        visit(OperandRun{.address = run.address + offset, .size = size, .offset = run.offset + offset});
      });
    });
  }

  LibraryAccess access_to(const Operand& operand, Address address, std::size_t size) const {
    const GlobalObject* object =
        operand.where == Operand::Where::host ? nullptr : memory_.objects().containing(address, size);
    return {.call = call_.name,
            .operand = operand.name,
            .object = object,
            .reaches_host = object == nullptr || object->is_host_visible(),
            .address = address,
            .size = size};
  }

  void touch(const Operand& operand, Address address, std::size_t size, bool writes) const {
    if (state_.footprint == nullptr) return;
    state_.footprint->touches.push_back(
        {.begin = address, .end = address + size, .place = place_of_operand(operand.name), .writes = writes});
  }

  void gather(const OperandUse& use, Bytes& elements, Bytes& varied) {
    const Operand& operand = *use.operand;
    elements = operand.value;
    if (operand.where == Operand::Where::in_value || (!operand.is_read && !operand.is_written)) return;
    elements.resize(devices::element_size(operand.type) * operand.rows * operand.columns);
    if (!use.pointers.empty()) touch(operand, operand.address + item_ * sizeof(Address), sizeof(Address), false);
    if (!use.is_read) return;
    for_each_run(use, [&](OperandRun run) {
      std::memcpy(&elements[run.offset], memory_.host_pointer(run.address, run.size), run.size);
      touch(operand, run.address, run.size, /*writes=*/false);
      is_tainted_ |= state_.taint.is_followed() && state_.taint.memory.touches(run.address, run.size);
    });
    OperandRun current;
    const std::function<void(Address)> vary = [&](Address byte) {
      has_undefined_ = true;
      if (varied.empty()) varied = elements;
      // All ones is a NaN in every type of float, which spreads to whatever depends on it.
      varied[current.offset + (byte - current.address)] = state_.poison == UINT8_MAX ? 0 : UINT8_MAX;
    };
    for_each_run(use, [&](OperandRun run) {
      current = run;
      announce(observers_, &Observer::on_library_read, access_to(operand, run.address, run.size), vary);
    });
  }

  void scatter(const OperandUse& use, const Bytes& elements, const Bytes& varied) {
    const Operand& operand = *use.operand;
    const std::size_t size = devices::element_size(operand.type);
    for_each_run(use, [&](OperandRun run) {
      const LibraryAccess access = access_to(operand, run.address, run.size);
      if (access.object == nullptr) {
        std::memcpy(reinterpret_cast<void*>(run.address), &elements[run.offset], run.size);
      } else {
        std::memcpy(memory_.host_pointer(run.address, run.size), &elements[run.offset], run.size);
        touch(operand, run.address, run.size, /*writes=*/true);
        announce(observers_, &Observer::on_library_write, access);
      }
      if (is_tainted_) {
        state_.taint.memory.add(run.address, run.size);
        state_.result.tainted |= access.reaches_host;
      }
      for (std::size_t at = 0; has_undefined_ && at < run.size; at += size) {
        if (std::memcmp(&elements[run.offset + at], &varied[run.offset + at], size) != 0)
          announce(observers_, &Observer::on_undefined_library_result, access_to(operand, run.address + at, size));
      }
    });
  }

  const devices::LibraryCall& call_;
  std::int64_t item_;
  devices::CaseState& state_;
  const GlobalMemory& memory_;
  const Observers& observers_;
  std::vector<Bytes> elements_;
  std::vector<Bytes> varied_;
  bool has_undefined_ = false;
  bool is_tainted_ = false;
};

}  // namespace

int Simulator::call_library(StreamId /*stream*/, const devices::LibraryCall& call) {
  const Heartbeat::Pause pause;
  const HiddenFloatExceptions hidden;
  if (state().options.is_probe) devices::stop_unless_huge(state());
  // A stand-in has no sample. Its operands may be as large as the largest buffer.
  if (state().huge.is_huge) devices::require_work(state(), state().huge.largest_buffer / devices::kWorkPageBytes * 2);
  const devices::OperandMemory memory{
      .read =
          [&](std::span<std::uint8_t> to, Address from) {
            for_each_part(memory_, {from}, to.size(), [&](std::size_t offset, std::size_t size) {
              std::copy_n(memory_.host_pointer(from + offset, size), size, &to[offset]);
            });
          },
      .is_valid =
          [&](const Extent& range) { return memory_.objects().containing(range.begin, range.size) != nullptr; }};
  const std::optional<std::vector<OperandUse>> uses = check_operands(state(), call, memory);
  for (std::int64_t item = 0; uses && item < call.items; ++item)
    StandInItem(call, item, state(), memory_, observers_).run(*uses);
  return 0;
}

}  // namespace warpdiff::sim
