// Runs every form on the GPU and saves the results.
#include <cstdio>

#include "devices/gpu/context.hpp"
#include "recording.hpp"
#include "support/error.hpp"

namespace warpdiff::hardware {
namespace {

constexpr std::string_view kUsage =
    "usage: record_instructions FILE           record on the GPU\n"
    "       record_instructions --full FILE    keep every result, so that a replay can name those that differ\n"
    "       record_instructions --ptx          print the kernels; needs no GPU\n";

std::string kernel_name(std::size_t index) { return fmt::format("form_{}", index); }

std::string module_of(const std::vector<Form>& forms) {
  std::string text(kModuleHeader);
  for (std::size_t index = 0; index < forms.size(); ++index) text += kernel_of(forms[index], kernel_name(index));
  return text;
}

Words run(gpu::Context& context, CUfunction kernel, const Form& form) {
  const gpu::Driver& cuda = gpu::driver();
  const auto upload = [&](const Words& words) {
    CUdeviceptr address = 0;
    const std::size_t size = words.size() * sizeof(std::uint64_t);
    context.check(cuda.cuMemAlloc(&address, size), "cuMemAlloc");
    context.check(cuda.cuMemcpy(address, reinterpret_cast<CUdeviceptr>(words.data()), size), "cuMemcpy");
    return address;
  };
  Words results(std::size_t{form.threads()} * form.result_words);
  CUdeviceptr in = upload(operands_of(form));
  CUdeviceptr out = upload(results);
  std::array<void*, 2> arguments{&in, &out};
  context.launch(kernel,
                 {.grid = form.threads() / kBlockThreads, .block = kBlockThreads, .arguments = arguments.data()});
  context.wait();
  context.check(cuda.cuMemcpy(reinterpret_cast<CUdeviceptr>(results.data()), out, results.size() * sizeof results[0]),
                "cuMemcpy");
  for (const CUdeviceptr address : {in, out}) context.check(cuda.cuMemFree(address), "cuMemFree");
  return results;
}

void record(const fs::path& path, bool keeps_all) {
  devices::EdgesByKernel edges;
  gpu::Context context(edges, [](const Finding& fault) { throw Error("{}", fault.message); });
  const std::vector<Form> forms = all_forms();
  CUmodule module = context.load_module(module_of(forms).c_str());
  GpuRecording recording{context.name()};
  for (std::size_t index = 0; index < forms.size(); ++index) {
    const Form& form = forms[index];
    const Words results = run(context, context.function_in(module, kernel_name(index)), form);
    recording.forms[form.code] = {hash_of(results), keeps_all || form.is_approximate() ? results : Words{}};
  }
  save(recording, path);
  fmt::print("recorded {} forms on {}\n", recording.forms.size(), recording.gpu);
}

int run_command(const std::vector<std::string_view>& arguments) {
  if (arguments.size() == 1 && arguments[0] == "--ptx") {
    fmt::print("{}", module_of(all_forms()));
    return kExitClean;
  }
  const bool keeps_all = !arguments.empty() && arguments[0] == "--full";
  if (arguments.size() != (keeps_all ? 2 : 1) || arguments.back().starts_with('-')) {
    fmt::print(stderr, "{}", kUsage);
    return kExitError;
  }
  record(arguments.back(), keeps_all);
  return kExitClean;
}

}  // namespace
}  // namespace warpdiff::hardware

int main(int argc, char** argv) {
  try {
    return warpdiff::hardware::run_command({argv + 1, argv + argc});
  } catch (const std::exception& failure) {
    fmt::print(stderr, "record_instructions: {}\n", failure.what());
    return warpdiff::kExitError;
  }
}
