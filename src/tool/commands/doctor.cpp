#include "tool/commands/doctor.hpp"

#include <cuda.h>
#include <unistd.h>

#include "support/cuda_driver.hpp"
#include "support/error.hpp"
#include "support/text.hpp"
#include "tool/build/builder.hpp"
#include "tool/build/installation.hpp"
#include "tool/commands/starter.hpp"
#include "tool/workspace/program.hpp"
#include "toolchain.hpp"

namespace warpdiff::tool {
namespace {

class TemporaryFolder {
 public:
  TemporaryFolder() : path_(make_temporary_folder("doctor")) {}
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder() {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
  }
  fs::path path() const { return path_; }

 private:
  fs::path path_;
};

std::string first_line_of(const std::vector<std::string>& command) {
  const Captured ran = run_captured(command);
  return ran.end.succeeded() ? ran.output.substr(0, ran.output.find('\n')) : "";
}

class Doctor {
 public:
  void run() {
    check_files();
    check_nvcc();
    check_host_compiler();
    check_symbolizer();
    const bool has_gpu = check_driver();
    if (failures_ == 0) try_a_target(has_gpu);
    if (failures_ != 0) throw Error("{} to mend", count_of(failures_, "problem"));
  }

 private:
  static void print(std::string_view mark, std::string_view part, std::string_view text) {
    fmt::print("{:8}{:15}{}\n", mark, part, printable_lines(text));
    std::fflush(stdout);
  }
  static void pass(std::string_view part, std::string_view text) { print("ok", part, text); }
  static void note(std::string_view part, std::string_view text) { print("note", part, text); }
  void fail(std::string_view part, std::string_view text) {
    print("FAILED", part, text);
    ++failures_;
  }

  void check_files() {
    const Installation& own = installation();
    std::vector<std::string> files = own.linked_files();
    std::erase(files, own.libfuzzer);
    files.insert(files.end(), {own.shared_runtime, own.include_folder + "/warpdiff/warpdiff.hpp"});
    const auto missing =
        std::find_if(files.begin(), files.end(), [](const std::string& file) { return !fs::exists(file); });
    missing == files.end() ? pass("warpdiff", fmt::format("{} for CUDA {}", kVersion, kCudaMajorVersion))
                           : fail("warpdiff", *missing + " is missing: build or install warpdiff again");
    fs::exists(own.libfuzzer)
        ? pass("libFuzzer", own.libfuzzer)
        : fail("libFuzzer",
               own.libfuzzer +
                   " is missing: install Clang's runtime (libclang-rt-dev), and build or install warpdiff again");
  }

  void check_nvcc() {
    const std::string nvcc = find_nvcc();
    if (const std::string problem = nvcc_problem(nvcc); !problem.empty()) return fail("nvcc", problem);
    const auto [major, minor] = version_of_nvcc(nvcc).value();
    pass("nvcc", fmt::format("CUDA {}.{}, {}", major, minor, nvcc));
  }

  void check_host_compiler() {
    if (const std::string clang = find_clang(); !clang.empty()) {
      const std::string version = first_line_of({clang, "--version"});
      return version.empty() ? fail("host compiler", clang + " does not run: install clang, or mend WARPDIFF_CLANG")
                             : pass("host compiler", version + ", " + clang);
    }
    const std::string version = first_line_of({"g++", "--version"});
    if (version.empty()) return fail("host compiler", "there is none: install clang");
    note("host compiler", version + "; install clang, and host code guides the search too");
  }

  static void check_symbolizer() {
    for (const char* name : {"llvm-symbolizer", "addr2line"}) {
      if (!first_line_of({name, "--version"}).empty()) return pass("symbolizer", name);
    }
    note("symbolizer", "there is none, so stack traces of host code lack lines: install binutils");
  }

  // Returns whether there is a GPU to use.
  bool check_driver() {
    if (find_in_cuda_driver("cuInit") == nullptr) {
      note("driver",
           "libcuda.so.1 is not installed, so kernels run on the simulator; for a GPU install NVIDIA's driver, or "
           "start the container with it");
      return false;
    }
    const auto call = [](const char* name, auto... arguments) {
      const auto function = reinterpret_cast<CUresult (*)(decltype(arguments)...)>(find_in_cuda_driver(name));
      return function != nullptr ? function(arguments...) : CUDA_ERROR_NOT_FOUND;
    };
    int version = 0;
    call("cuDriverGetVersion", &version);
    const std::string supports = fmt::format("for CUDA {}.{}", version / 1000, version % 1000 / 10);
    if (version / 1000 < kCudaMajorVersion)
      return fail("driver",
                  fmt::format("it is {}: install one for CUDA {}, or use --device sim", supports, kCudaMajorVersion)),
             false;
    version >= CUDA_VERSION
        ? pass("driver", supports)
        : note("driver",
               supports + ", so it cannot compile this toolkit's PTX and targets run unbatched: install a newer one");

    const CUresult started = call("cuInit", 0U);
    const char* error = "an unknown error";
    if (started == CUDA_ERROR_NO_DEVICE)
      return note("GPU", "none is visible, so kernels run on the simulator; check CUDA_VISIBLE_DEVICES and nvidia-smi"),
             false;
    if (started != CUDA_SUCCESS) {
      call("cuGetErrorName", started, &error);
      return fail("GPU",
                  fmt::format(
                      "cuInit failed with {}: see what nvidia-smi says; after a driver's update, restart the machine",
                      error)),
             false;
    }
    int count = 0;
    call("cuDeviceGetCount", &count);
    for (CUdevice device = 0; device < count; ++device) {
      std::array<char, 256> name{};
      call("cuDeviceGetName", name.data(), static_cast<int>(name.size()), device);
      pass("GPU", name.data());
    }
    return count > 0;
  }

  // Only a build shows whether the compilers get on with each other.
  void try_a_target(bool has_gpu) {
    const TemporaryFolder folder;
    const std::string program = folder.path() / "program";
    try {
      build_program(write_starter("sample", folder.path()), program, {}, {});
    } catch (const Error&) {
      return fail("build",
                  "a sample does not build, for the reason above. If nvcc refuses the host compiler's version, set "
                  "WARPDIFF_CLANG to an older clang++");
    }
    pass("build", "a sample builds");
    for (const std::string device : {"sim", "gpu"}) {
      if (device == "gpu" && !has_gpu) return;
      const Captured ran = run_captured({own_executable(), "fuzz", program, "--target=sample", "--cases=100",
                                         "--seed=1", "--device", device, "--out", folder.path() / device});
      const std::string part = device == "sim" ? "simulator" : "GPU";
      ran.end.succeeded() ? pass(part, "the sample passes 100 cases")
                          : fail(part, fmt::format("the sample does not pass:\n{}", trim(ran.output)));
    }
  }

  unsigned failures_ = 0;
};

}  // namespace

void run_doctor() { Doctor().run(); }

}  // namespace warpdiff::tool
