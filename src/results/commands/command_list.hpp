#pragma once

#include <memory>
#include <vector>

#include "results/commands/command.hpp"

namespace warpdiff {

struct KernelArgument {
  std::string ptx_type;  // such as "u32"; empty for a struct
  Bytes value;
};

// The kernel and the arguments that a Launch in a CommandList points to.
struct KernelCall {
  ptx::Kernel kernel;        // as it was at the launch; its `binary` is null in a list that another process sent
  std::uint32_t module = 0;  // the position of that binary in a table that the list's owner keeps
  std::vector<KernelArgument> arguments;
};

// Commands that have been submitted, in order, with copies of all the data that they point to. A Download points to the
// bytes that it returned, and an Allocate to the address that it returned. Copies of a list share that data.
class CommandList {
 public:
  // For any command but a Launch.
  void add(Command command);
  void add(Launch launch, KernelCall call);

  const std::vector<Command>& all() const { return commands_; }
  std::size_t size() const { return commands_.size(); }

  // The command at that position must be a Launch.
  const KernelCall& call_at(std::size_t position) const { return data_.at(position)->call; }

 private:
  struct Data {
    Address address = 0;
    Bytes bytes;
    KernelCall call;
    std::vector<void*> argument_pointers;
  };

  std::vector<Command> commands_;
  std::vector<std::shared_ptr<Data>> data_;  // one for each command
};

}  // namespace warpdiff
