#include "devices/gpu/context.hpp"

#include <array>
#include <sstream>

#include "devices/budget_pause.hpp"
#include "devices/cluster_rules.hpp"
#include "devices/gpu/launch_attributes.hpp"
#include "ptx/machine_code.hpp"
#include "ptx/passes/split.hpp"
#include "ptx/printer.hpp"
#include "support/error.hpp"

namespace warpdiff::gpu {
namespace {

// The errors that a kernel causes, all of which leave the context unusable.
std::optional<Kind> kind_of_fault(CUresult result) {
  switch (result) {
    case CUDA_ERROR_ILLEGAL_ADDRESS: return Kind::out_of_bounds;
    case CUDA_ERROR_MISALIGNED_ADDRESS: return Kind::misaligned_access;
    case CUDA_ERROR_ASSERT: return Kind::assertion;
    case CUDA_ERROR_LAUNCH_TIMEOUT: return Kind::hang;
    case CUDA_ERROR_HARDWARE_STACK_ERROR:
    case CUDA_ERROR_ILLEGAL_INSTRUCTION:
    case CUDA_ERROR_INVALID_ADDRESS_SPACE:
    case CUDA_ERROR_INVALID_PC:
    case CUDA_ERROR_LAUNCH_FAILED: return Kind::cuda_error;
    default: return std::nullopt;
  }
}

// Whether the options that nvcc stored with PTX leave its machine code as it is without them.
bool keep_the_machine_code(const std::string& options) {
  std::istringstream words(options);
  for (std::string word; words >> word;) {
    if (word != "--generate-line-info" && word != "--compile-only" && word != "-v" && word != "-w") return false;
  }
  return true;
}

}  // namespace

Context::Context(devices::EdgesByKernel& edges, std::function<void(Finding)> on_fault)
    : edges_(edges), on_fault_(std::move(on_fault)) {
  const Driver& loaded = gpu::driver();
  if (!loaded.problem.empty()) throw Error("no GPU: {}", loaded.problem);
  check(loaded.cuDeviceGet(&device_, 0), "cuDeviceGet");
  check(loaded.cuDevicePrimaryCtxRetain(&primary_, device_), "cuDevicePrimaryCtxRetain");
  architecture_ = 10 * attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
                  attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
  std::array<char, 256> name{};
  check(driver().cuDeviceGetName(name.data(), name.size(), device_), "cuDeviceGetName");
  identity_.name = name.data();
  check(driver().cuDeviceGetUuid(&identity_.uuid, device_), "cuDeviceGetUuid");
  check(driver().cuDeviceTotalMem(&identity_.memory_bytes, device_), "cuDeviceTotalMem");
}

void Context::make_current() const {
  static thread_local CUcontext current = nullptr;
  if (current == primary_) return;
  check(gpu::driver().cuCtxSetCurrent(primary_), "cuCtxSetCurrent");
  current = primary_;
}

// Cached, since the driver takes a millisecond for some attributes, and host code asks in every case.
int Context::attribute(CUdevice_attribute which) const {
  if (const auto known = attributes_.find(which); known != attributes_.end()) return known->second;
  int value = 0;
  check(driver().cuDeviceGetAttribute(&value, which, device_), "cuDeviceGetAttribute");
  attributes_[which] = value;
  return value;
}

MemoryPool& Context::pool(MemoryKind kind) {
  switch (kind) {
    case MemoryKind::pinned: return pinned_pool_;
    case MemoryKind::managed: return managed_pool_;
    default: return device_pool_;
  }
}

bool Context::is_pooled(Address address) const {
  return device_pool_.owns(address) || pinned_pool_.owns(address) || managed_pool_.owns(address) ||
         virtual_memory_.reservation_at(address) != nullptr;
}

void Context::check(CUresult result, const char* call) const {
  if (result == CUDA_SUCCESS) return;
  const std::string error = gpu::driver().error_name(result);
  if (const std::optional<Kind> kind = kind_of_fault(result)) {
    const std::optional<Blame> blame = running_kernels();
    on_fault_({.kind = *kind,
               .place = blame ? blame->place : named_place(error),
               .message = fmt::format("{} failed with {}, which leaves the CUDA context unusable",
                                      blame ? blame->launches : "a kernel", error),
               .device = DeviceKind::gpu});
  }
  if (result == CUDA_ERROR_OUT_OF_MEMORY) throw Error("the GPU is out of memory ({} failed)", call);
  throw Error("{} failed with {}", call, error);
}

std::optional<Blame> Context::running_kernels() const {
  if (std::optional<Blame> blame = started_kernels_.blame()) return blame;
  const Launch launch = in_flight_;
  if (launch.kernel == nullptr) return std::nullopt;
  return blame_for(launch);
}

std::optional<Finding> Context::hang(const std::string& limit) const {
  const std::optional<Blame> running = running_kernels();
  if (!running) return std::nullopt;
  if (!started_kernels_.is_empty() && !started_kernels_.is_awaited()) {
    return host_finding(Kind::hang, "host code",
                        fmt::format("the host code {}; it may be polling for {}", limit, running->launches));
  }
  const char* other = started_kernels_.has_host_function() ? ", or else a host function," : "";
  return Finding{
      .kind = Kind::hang, .place = running->place, .message = fmt::format("{}{} {}", running->launches, other, limit)};
}

CUmodule Context::load_module(const void* image, unsigned max_registers) const {
  const Compiling compiling;
  std::array<char, 1024> log{};
  std::vector<CUjit_option> options;
  std::vector<void*> values;
  const auto set = [&](CUjit_option option, std::uintptr_t value) {
    options.push_back(option);
    values.push_back(reinterpret_cast<void*>(value));
  };
  set(CU_JIT_ERROR_LOG_BUFFER, reinterpret_cast<std::uintptr_t>(log.data()));
  set(CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES, log.size() - 1);
  if (max_registers != 0) set(CU_JIT_MAX_REGISTERS, max_registers);
  if (!optimises_) set(CU_JIT_OPTIMIZATION_LEVEL, 0);
  CUmodule module = nullptr;
  const CUresult result = driver().cuModuleLoadDataEx(&module, image, options.size(), options.data(), values.data());
  if (result == CUDA_ERROR_NO_BINARY_FOR_GPU) {
    throw Error("the program has no device code for this GPU: compile it with -arch=sm_{}", architecture_);
  }
  if (result != CUDA_SUCCESS && log[0] != '\0') {
    const std::string_view text = log.data();
    throw Error("the driver could not compile PTX: {}", text.substr(0, text.find('\n')));
  }
  check(result, "cuModuleLoadDataEx");
  return module;
}

CUfunction Context::function_in(CUmodule module, const std::string& name) const {
  const Compiling compiling;  // with lazy loading, the driver compiles the kernel only now
  CUfunction function = nullptr;
  check(driver().cuModuleGetFunction(&function, module, name.c_str()), "cuModuleGetFunction");
  return function;
}

Address Context::variable_in(CUmodule module, const std::string& name) const {
  CUdeviceptr address = 0;
  check(driver().cuModuleGetGlobal(&address, nullptr, module, name.c_str()), "cuModuleGetGlobal");
  return address;
}

// The driver may wait for running kernels before it loads another, and one of those may hang. So the watchdog is paused
// only for a module's first kernel, for which the driver may have to compile the module.
CUfunction Context::load_shipped(const ptx::Kernel& kernel) {
  CUmodule module = module_with(kernel);
  if (compiled_modules_.insert(module).second || started_kernels_.is_empty()) return function_in(module, kernel.name);
  const StartedKernels::Awaited awaited(started_kernels_);
  CUfunction function = nullptr;
  check(driver().cuModuleGetFunction(&function, module, kernel.name.c_str()), "cuModuleGetFunction");
  return function;
}

const Context::ShippedKernel& Context::shipped(const ptx::Kernel& kernel) {
  if (const auto known = kernels_.find(&kernel); known != kernels_.end()) return known->second;
  CUfunction function = load_shipped(kernel);
  const auto query = [&](CUfunction_attribute which) {
    int value = 0;
    check(driver().cuFuncGetAttribute(&value, which, function), "cuFuncGetAttribute");
    return static_cast<unsigned>(value);
  };
  devices::KernelLimits limits{.max_block_threads = query(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK),
                               .static_shared_bytes = query(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES),
                               .ptx_architecture = query(CU_FUNC_ATTRIBUTE_PTX_VERSION),
                               .registers = query(CU_FUNC_ATTRIBUTE_NUM_REGS),
                               .local_bytes = query(CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES)};
  limits.device_shared_bytes = attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
  limits.device_cluster_blocks = devices::largest_cluster_on(architecture_);
  const Heartbeat::Pause pause;  // reading a large module takes a while
  devices::read_device_code(limits, kernel, architecture_);
  return kernels_.emplace(&kernel, ShippedKernel{.function = function, .limits = limits}).first->second;
}

Address Context::address_of(const ptx::Symbol& symbol) {
  Address& address = variables_[{symbol.binary, &symbol}];
  if (address == 0) address = variable_in(module_of(*symbol.binary), symbol.name);
  return address;
}

void Context::apply_attributes(CUfunction function, const ptx::Kernel& kernel, int least_shared_bytes) const {
  if (!kernel.max_dynamic_shared_bytes) return;
  check(driver().cuFuncSetAttribute(function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                    std::max(*kernel.max_dynamic_shared_bytes, least_shared_bytes)),
        "cuFuncSetAttribute");
}

void Context::allow_large_clusters(CUfunction function, bool is_allowed) const {
  check(driver().cuFuncSetAttribute(function, CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, is_allowed ? 1 : 0),
        "cuFuncSetAttribute");
}

// The launch was allowed when it was made, but a later case of its batch may have lowered the kernel's attributes.
void Context::allow_launch(CUfunction function, const Launch& launch) const {
  apply_attributes(function, *launch.kernel, static_cast<int>(launch.dynamic_shared_bytes));
  if (volume(launch.cluster) > devices::kPortableClusterBlocks) allow_large_clusters(function, true);
}

void Context::launch(CUfunction function, const Launch& launch) {
  if (launch.kernel != nullptr) {
    in_flight_ = launch;
    ++launches_;
    allow_launch(function, launch);
  }
  if (launch.has_explicit_cluster) {
    Launch bare = launch;
    bare.attribute_count = 0;
    bare.may_start_early = false;
    const DriverLaunch given(bare);
    return check(driver().cuLaunchKernelEx(&given.config(), function, launch.arguments, nullptr), "cuLaunchKernelEx");
  }
  if (launch.is_cooperative) {
    check(driver().cuLaunchCooperativeKernel(function, launch.grid.x, launch.grid.y, launch.grid.z, launch.block.x,
                                             launch.block.y, launch.block.z, launch.dynamic_shared_bytes, nullptr,
                                             launch.arguments),
          "cuLaunchCooperativeKernel");
    return;
  }
  check(driver().cuLaunchKernel(function, launch.grid.x, launch.grid.y, launch.grid.z, launch.block.x, launch.block.y,
                                launch.block.z, launch.dynamic_shared_bytes, nullptr, launch.arguments, nullptr),
        "cuLaunchKernel");
}

CUfunction Context::shipped_function_for(const Launch& launch) {
  CUfunction function = shipped(*launch.kernel).function;
  allow_launch(function, launch);
  return function;
}

void Context::launch_as_shipped(const Launch& launch, CUstream stream) {
  CUfunction function = shipped_function_for(launch);
  const DriverLaunch given(launch, stream);
  edges_of(*launch.kernel).note_launch_as_shipped();
  started_kernels_.add(launch);
  check(driver().cuLaunchKernelEx(&given.config(), function, launch.arguments, nullptr), "cuLaunchKernelEx");
}

void Context::wait() {
  check(driver().cuCtxSynchronize(), "cuCtxSynchronize");
  in_flight_.kernel = nullptr;
}

void Context::record(Event& event) const {
  if (event.handle == nullptr) check(driver().cuEventCreate(&event.handle, CU_EVENT_DISABLE_TIMING), "cuEventCreate");
  check(driver().cuEventRecord(event.handle, nullptr), "cuEventRecord");
  event.launches = launches_;
}

void Context::wait_for(const Event& event) {
  check(driver().cuEventSynchronize(event.handle), "cuEventSynchronize");
  if (event.launches == launches_) in_flight_.kernel = nullptr;
}

// Without a cubin, the driver compiles all the kernels of a module that it loads, which may take minutes.
bool Context::loads_in_parts(const ptx::FatBinary& binary) const try {
  if (optimises_ && binary.machine_code(architecture_).has_cubin()) return false;
  return ptx::is_worth_splitting(binary.ptx(architecture_)) && keep_the_machine_code(binary.ptx_options(architecture_));
} catch (const Error&) {
  return false;  // the driver may know what to do with it
}

CUmodule Context::module_with(const ptx::Kernel& kernel) {
  const ptx::FatBinary& binary = *kernel.binary;
  const Compiling compiling;
  if (!loads_in_parts(binary)) return module_of(binary);
  const ptx::Module& whole = binary.ptx(architecture_);
  const ptx::Function& definition = ptx::definition_of(kernel, whole);
  if (!ptx::can_stand_alone(whole, definition)) return module_of(binary);
  const auto address_in_common_part = [&](const std::string& name) { return variable_in(module_of(binary), name); };
  return load_module(ptx::print(ptx::own_part_of(whole, definition, address_in_common_part)).c_str());
}

CUmodule Context::module_of(const ptx::FatBinary& binary) {
  CUmodule& module = modules_[&binary];
  if (module == nullptr) module = load_binary(binary);
  return module;
}

CUmodule Context::load_binary(const ptx::FatBinary& binary) const {
  const Compiling compiling;
  if (loads_in_parts(binary)) return load_module(ptx::print(ptx::common_part_of(binary.ptx(architecture_))).c_str());
  if (optimises_ && !binary.is_device_linked()) return load_module(binary.image());
  // A device-linked cubin may not suit this GPU, and its image holds no PTX for the driver to fall back on.
  CUmodule module = nullptr;
  if (optimises_ && driver().cuModuleLoadDataEx(&module, binary.image(), 0, nullptr, nullptr) == CUDA_SUCCESS)
    return module;
  return load_module(ptx::print(binary.ptx(architecture_)).c_str());
}

}  // namespace warpdiff::gpu
