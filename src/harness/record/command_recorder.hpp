#pragma once

#include <fmt/format.h>

#include <utility>

#include "harness/record/last_writers.hpp"

namespace warpdiff::harness {

using protocol::Step;

// Writes down what the host has a device do in one case.
class CommandRecorder {
 public:
  // `writers` is null unless the device is a simulator. Without `keeps_all`, only downloads keep their bytes.
  CommandRecorder(devices::Device& device, Writers* writers, bool keeps_all)
      : device_(device), writers_(writers), keeps_all_(keeps_all) {}

  void note_allocation(Address address, std::size_t size, MemoryKind kind);
  void note_variable(const ptx::Symbol& symbol, Address address);
  void note_release(const devices::Allocation& allocation);
  void note_write(Address to, ByteView bytes);
  void note_read(ByteView host, Address from);
  void note_launch(const Launch& launch);
  void note(Step step);
  void after_launch();
  void give_up(std::string why);

  // The download that the bytes on the host are from, and unchanged since. `stride` is left to the caller.
  std::optional<protocol::Origin> origin_of(ByteView host);
  protocol::Writer writer_of(std::uint64_t step, std::size_t offset) const;

  void fill_in(protocol::Recording& recording, bool has_run_shipped_code);

 private:
  struct Download {
    std::uint64_t step;
    const std::uint8_t* host;
    Writers::Marks marks;
  };
  struct Module {
    const ptx::FatBinary* binary;
    std::set<const ptx::Kernel*> kernels;
    std::set<std::string> variables;
  };

  std::uint32_t number_of(const ptx::FatBinary* binary);
  void name_allocations();
  void note_host_stores();
  protocol::ModuleRecord record_of(const Module& module, bool with_fat_binary) const;

  devices::Device& device_;
  Writers* writers_;
  bool keeps_all_;
  protocol::Transcript transcript_;
  std::size_t kept_bytes_ = 0;
  std::vector<Module> modules_;
  std::vector<Download> downloads_;
  std::vector<std::size_t> unnamed_;       // steps that allocate; the session names an allocation only afterwards
  std::map<Address, Bytes> host_visible_;  // each such object as it was last seen
  std::vector<std::uint64_t> block_sizes_;
};

// A device that tells a scribe what it does. What it does in the course of that is not told.
template <class Base>
class Transcribed : public Base {
 public:
  using Base::Base;

  CommandRecorder& hire_scribe(Writers* writers, bool keeps_all) { return scribe_.emplace(*this, writers, keeps_all); }

  Address allocate(std::size_t size, MemoryKind kind) override {
    const Address address = Base::allocate(size, kind);
    scribe_->note_allocation(address, size, kind);
    return address;
  }
  cudaError_t register_host_memory(const devices::Allocation& allocation) override {
    const cudaError_t status = Base::register_host_memory(allocation);
    if (status == cudaSuccess) scribe_->note_allocation(allocation.begin, allocation.size, allocation.kind);
    return status;
  }
  void release(const devices::Allocation& allocation) override {
    scribe_->note_release(allocation);
    Base::release(allocation);
  }
  Address address_of(const ptx::Symbol& symbol) override {
    const Address address = Base::address_of(symbol);
    scribe_->note_variable(symbol, address);
    return address;
  }

  void write(Address to, ByteView from) override {
    tell([&] { Base::write(to, from); }, [&] { scribe_->note_write(to, from); });
  }
  void read(std::span<std::uint8_t> to, Address from) override {
    tell([&] { Base::read(to, from); }, [&] { scribe_->note_read(to, from); });
  }
  void copy(Address to, Address from, std::size_t size) override {
    tell([&] { Base::copy(to, from, size); }, [&] { scribe_->note({Step::Type::copy, to, size, from}); });
  }
  void fill(Address to, std::uint8_t byte, std::size_t size) override {
    tell([&] { Base::fill(to, byte, size); }, [&] { scribe_->note({Step::Type::fill, to, size, 0, {}, {byte}}); });
  }
  void poison(Address to, std::size_t size) override {
    tell([&] { Base::poison(to, size); },
         [&] {
           scribe_->note({Step::Type::poison, to, size, 0, {}, {this->state().poison}});
         });
  }

  void launch(const Launch& launch) override {
    scribe_->note_launch(launch);
    tell([&] { Base::launch(launch), Base::synchronize(); }, [&] { scribe_->after_launch(); });
  }
  void note_invalid_launch(const Launch& launch) override { scribe_->note_launch(launch); }

  // The callers then take the ways that the scribe sees.
  void* driver_function(const char* name) override {
    return std::string_view(name).starts_with("cuMemcpy") ? nullptr : Base::driver_function(name);
  }
  void* real_runtime_function(const char* name) override {
    scribe_->give_up(fmt::format("the target calls {}, whose effect warpdiff cannot record", name));
    return Base::real_runtime_function(name);
  }

 private:
  template <class Act, class Note>
  void tell(Act act, Note note) {
    const bool is_nested = std::exchange(is_acting_, true);
    act();
    is_acting_ = is_nested;
    if (!is_nested) note();
  }

  std::optional<CommandRecorder> scribe_;
  bool is_acting_ = false;
};

}  // namespace warpdiff::harness
