#pragma once

#include <cstdint>

#include "ptx/tree.hpp"

namespace warpdiff::sim {

// Changes kernels before the simulator decodes them, which is how a kernel mutant gets planted.
class KernelEditor {
 public:
  virtual ~KernelEditor() = default;

  // May change the bodies of the kernel and of the functions that it calls.
  virtual void edit(const ptx::Module& module, const ptx::Function& kernel) = 0;

  // Once this has changed, the simulator decodes each kernel again. It must not change while a case runs.
  virtual std::uint64_t revision() const = 0;
};

}  // namespace warpdiff::sim
