#include "results/commands/stored_launch.hpp"

namespace warpdiff {

StoredLaunch::StoredLaunch(const Launch& launch, unsigned architecture) : launch_(launch) {
  const ptx::Kernel& kernel = *launch.kernel;
  const ptx::ParameterLayout layout =
      ptx::layout_of(ptx::definition_of(kernel, kernel.binary->ptx(architecture)).parameters);
  data_->packed_arguments.resize(layout.size);
  pack_arguments(launch, layout, data_->packed_arguments.data());
  data_->arguments.reserve(layout.offsets.size());
  for (const std::size_t offset : layout.offsets) data_->arguments.push_back(data_->packed_arguments.data() + offset);
  data_->attributes.assign(launch.attributes, launch.attributes + launch.attribute_count);
  launch_.arguments = data_->arguments.data();
  launch_.attributes = data_->attributes.data();
}

}  // namespace warpdiff
