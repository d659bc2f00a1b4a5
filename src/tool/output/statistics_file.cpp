#include "tool/output/statistics_file.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

#include "support/error.hpp"

namespace warpdiff::report {

void StatisticsFile::sample(const std::vector<TargetProgress>& targets) {
  const double now = elapsed_.seconds();
  if (now - last_written_ >= std::clamp(now / 60, 1.0, 60.0)) append(targets);
}

void StatisticsFile::append(const std::vector<TargetProgress>& targets) {
  last_written_ = elapsed_.seconds();
  const std::chrono::duration<double> unix_time = std::chrono::system_clock::now().time_since_epoch();
  written_.resize(targets.size());
  std::string lines;
  for (std::size_t index = 0; index < targets.size(); ++index) {
    const TargetProgress& now = targets[index];
    const TargetProgress before = std::exchange(written_[index], now);
    if (now.cases != before.cases || now.workers != before.workers || now.findings != before.findings)
      lines += to_json_line(now, unix_time.count(), last_written_);
  }
  if (lines.empty()) return;
  if (!file_.is_open()) {
    make_folder(path_.parent_path());
    file_ = Descriptor(open(path_.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666));
    bytes_ = file_.is_open() ? lseek(file_.number(), 0, SEEK_END) : 0;
  }
  if (!file_.is_open() || !file_.write_all(as_bytes(lines))) {
    const std::string cause = std::strerror(errno);
    const bool is_whole = !file_.is_open() || ftruncate(file_.number(), bytes_) == 0;
    throw Error("cannot write {}: {}{}", path_.string(), cause, is_whole ? "" : "; its last line is cut short");
  }
  bytes_ += static_cast<off_t>(lines.size());
}

}  // namespace warpdiff::report
