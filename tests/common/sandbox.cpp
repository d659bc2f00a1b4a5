#include "sandbox.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <fstream>

#include "support/process.hpp"

namespace warpdiff::test {

std::ostream& operator<<(std::ostream& stream, const Ran& ran) {
  constexpr std::size_t kMostShown = 3000;
  return stream << "status " << ran.status << '\n' << ran.out.substr(0, kMostShown) << ran.err.substr(0, kMostShown);
}

std::string program(const std::string& name) { return own_executable().parent_path() / name; }

std::string source(const std::string& relative_path) {
  const fs::path as_built = fs::path(WARPDIFF_SOURCE_FOLDER) / relative_path;
  return fs::exists(as_built) ? as_built : own_executable().parent_path().parent_path().parent_path() / relative_path;
}

Words nvcc() {
  const Words command{fs::exists(WARPDIFF_NVCC) ? WARPDIFF_NVCC : "nvcc"};
  return fs::exists(WARPDIFF_CLANG) ? command + Words{"-ccbin", WARPDIFF_CLANG} : command;
}

Words operator+(Words words, const Words& more) {
  words.insert(words.end(), more.begin(), more.end());
  return words;
}

std::string line_of(const Json& finding) {
  std::ifstream file(finding.at("file").get<std::string>());
  std::string text;
  for (int line = finding.at("line"); line > 0; --line) std::getline(file, text);
  return text;
}

std::vector<Json> of_kind(const Json& findings, const std::string& kind) {
  std::vector<Json> matching;
  std::copy_if(findings.begin(), findings.end(), std::back_inserter(matching),
               [&](const Json& one) { return one.at("kind") == kind; });
  return matching;
}

void expect_refusal(const Ran& ran, const std::string& cause) {
  EXPECT_EQ(ran.status, 2) << ran;
  EXPECT_THAT(ran.err, HasSubstr(cause)) << ran;
}

Sandbox::Sandbox() : folder_(make_temporary_folder("test")) {}

Sandbox::~Sandbox() {
  std::error_code ignored;
  fs::remove_all(folder_, ignored);
}

void Sandbox::SetUp() {
  if (device() == "gpu" && !has_gpu()) GTEST_SKIP() << "no GPU";
}

Ran Sandbox::run(Words command) const {
  command.insert(command.begin(), {"env", "-u", "WARPDIFF_TARGET", "-u", "WARPDIFF_DEVICE",
                                   "XDG_CACHE_HOME=" + path(".cache").string()});
  const Termination end = Child([&]() -> int {
                            fs::current_path(folder_);
                            dup2(open(".stdout", O_WRONLY | O_CREAT | O_TRUNC, 0600), STDOUT_FILENO);
                            dup2(open(".stderr", O_WRONLY | O_CREAT | O_TRUNC, 0600), STDERR_FILENO);
                            exec(command);
                          }).wait();
  return {end.signal != 0 ? 128 + end.signal : end.exit_status, read(".stdout"), read(".stderr")};
}

Ran Sandbox::tool(Words arguments) const {
  arguments.insert(arguments.begin(), program("warpdiff"));
  return run(std::move(arguments));
}

Ran Sandbox::fuzz(const std::string& program_name, const std::string& target, std::uint64_t cases,
                  const Words& more) const {
  Words arguments{"fuzz",     program(program_name),
                  "--target", target,
                  "--cases",  std::to_string(cases),
                  "--seed",   "1",
                  "--device", device(),
                  "--json"};
  arguments.insert(arguments.end(), more.begin(), more.end());
  return tool(std::move(arguments));
}

Ran Sandbox::replay(const std::string& program_name, const Words& more) const {
  Words arguments{"replay", program(program_name), "--device", device(), "--json"};
  arguments.insert(arguments.end(), more.begin(), more.end());
  return tool(std::move(arguments));
}

Words Sandbox::files_starting(const std::string& prefix) const {
  Words names;
  for (const fs::path& file : list_files(folder_)) {
    const std::string name = file.lexically_relative(folder_);
    if (name.starts_with(prefix)) names.push_back(name);
  }
  return names;
}

}  // namespace warpdiff::test
