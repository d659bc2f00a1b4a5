// Questions about the device. A launcher asks them in a case, but also while its file is imported, before the process
// has a device.
#include <sys/mman.h>

#include "bindings.hpp"
#include "devices/gpu/driver.hpp"
#include "devices/sim/attributes.hpp"
#include "support/process.hpp"

namespace warpdiff::python {
namespace {

struct GpuAnswers {
  bool has_gpu = false;
  std::array<int, cudaDevAttrMax> attributes{};
  std::array<char, 256> name{};
  std::size_t memory_bytes = 0;
};

int ask_gpu(GpuAnswers& answers) {
  const gpu::Driver& driver = gpu::driver();
  CUdevice device = 0;
  if (!driver.problem.empty() || driver.cuDeviceGet(&device, 0) != CUDA_SUCCESS) return 0;
  for (std::size_t which = 1; which < answers.attributes.size(); ++which)
    driver.cuDeviceGetAttribute(&answers.attributes[which], static_cast<CUdevice_attribute>(which), device);
  driver.cuDeviceGetName(answers.name.data(), static_cast<int>(answers.name.size()), device);
  driver.cuDeviceTotalMem(&answers.memory_bytes, device);
  answers.has_gpu = true;
  return 0;
}

// Null if the job will run on the simulator. A child process asks, since this one may have to fork later, and a fork
// cannot use a driver that has been started.
const GpuAnswers* gpu_answers() {
  if (job_settings().device == DeviceChoice::sim) return nullptr;
  static const GpuAnswers* const kAnswers = [] {
    void* shared = mmap(nullptr, sizeof(GpuAnswers), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED) throw Error("cannot ask about the GPU: {}", std::strerror(errno));
    auto* answers = new (shared) GpuAnswers;
    Child([answers] { return ask_gpu(*answers); }).wait();
    return answers;
  }();
  return kAnswers->has_gpu ? kAnswers : nullptr;
}

constinit bool has_import_counted_multiprocessors = false;

int device_attribute(unsigned number) {
  if (number >= cudaDevAttrMax) throw Error("there is no device attribute {}", number);
  const auto which = static_cast<cudaDeviceAttr>(number);
  if (CaseRun::current() != nullptr)
    return in_session("a question", [&](cuda_api::Session& session) { return session.device().attribute(which); });
  has_import_counted_multiprocessors |= which == cudaDevAttrMultiProcessorCount;
  if (const GpuAnswers* gpu = gpu_answers()) return gpu->attributes[number];
  const devices::Multiprocessors multiprocessors{.chosen = job_settings().sim_multiprocessors};
  return sim::simulated_attribute(which, job_settings().sim_architecture, multiprocessors.simulated());
}

std::pair<std::string, std::size_t> device_identity() {
  if (CaseRun::current() != nullptr) {
    const devices::Identity identity =
        in_session("a question", [](cuda_api::Session& session) { return session.device().identity(); });
    return {identity.name, identity.memory_bytes};
  }
  if (const GpuAnswers* gpu = gpu_answers()) return {gpu->name.data(), gpu->memory_bytes};
  return {"warpdiff simulator", job_settings().limits[kMaxDeviceMemory]};
}

}  // namespace

void repeat_questions_of_import(CaseRun& run) {
  if (!has_import_counted_multiprocessors) return;
  const cuda_api::SessionLock lock;
  run.session().device().attribute(cudaDevAttrMultiProcessorCount);
}

void bind_device(nb::module_& module) {
  module.def("device_attribute", device_attribute);
  module.def("device_identity", device_identity);
  module.def("is_simulated", [] { return running_case("a launch").state().device_kind == DeviceKind::sim; });
}

}  // namespace warpdiff::python
