#include "support/lazy_pages.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <fstream>
#include <list>
#include <memory>
#include <mutex>
#include <numeric>
#include <string>

#include "support/descriptor.hpp"

namespace warpdiff {
namespace {

constexpr std::size_t kPageBytes = 4096;
constexpr const char* kPatternFileName = "warpdiff-pattern";
constexpr int kLazyProtection = PROT_READ | PROT_WRITE;

std::uintptr_t number_of(const void* pointer) { return reinterpret_cast<std::uintptr_t>(pointer); }

void write_repeats(std::span<std::uint8_t> to, ByteView period, std::size_t phase) {
  if (period.size() == 1) return std::fill(to.begin(), to.end(), period[0]);
  const std::size_t first = std::min(period.size(), to.size());
  for (std::size_t index = 0; index < first; ++index) to[index] = period[(phase + index) % period.size()];
  for (std::size_t done = first; done < to.size(); done *= 2)
    std::memcpy(&to[done], to.data(), std::min(done, to.size() - done));
}

// A file in memory that holds whole repeats of a period, in whole pages.
struct PatternFile {
  Bytes period;
  std::size_t size = 0;
  Descriptor descriptor;
  std::uint64_t inode = 0;
};

using SharedPatternFile = std::shared_ptr<const PatternFile>;

SharedPatternFile make_pattern_file(Bytes period, std::size_t size) {
  rlimit file_limit{};
  if (getrlimit(RLIMIT_FSIZE, &file_limit) != 0 || file_limit.rlim_cur < size) return nullptr;
  const int opened = memfd_create(kPatternFileName, MFD_CLOEXEC);
  if (opened < 0) return nullptr;
  Descriptor descriptor(opened);
  constexpr std::size_t kLeastWrite = 64 << 10;
  const std::size_t unit = std::lcm(period.size(), kPageBytes);
  Bytes part((kLeastWrite + unit - 1) / unit * unit);
  write_repeats(part, period, 0);
  for (std::size_t done = 0; done < size; done += part.size()) {
    const std::size_t count = std::min(part.size(), size - done);
    if (write(opened, part.data(), count) != static_cast<ssize_t>(count)) return nullptr;
  }
  struct stat status {};
  if (fstat(opened, &status) != 0) return nullptr;
  return std::make_shared<PatternFile>(PatternFile{std::move(period), size, std::move(descriptor), status.st_ino});
}

// The files that were used last. A mapping keeps its file after that has left this list, but its period is then
// unknown.
class PatternFiles {
 public:
  // They belong to the process, as its mappings do.
  static PatternFiles& instance() {
    static auto& files = *new PatternFiles;
    return files;
  }

  // Null if there can be none.
  SharedPatternFile with_period(Bytes period, std::size_t least_size) {
    constexpr std::size_t kMostFiles = 64;
    constexpr std::size_t kMostBytes = 256 << 20;
    const std::lock_guard lock(mutex_);
    if (SharedPatternFile known =
            use([&](const PatternFile& one) { return one.period == period && one.size >= least_size; }))
      return known;
    const std::size_t unit = std::lcm(period.size(), kPageBytes);
    SharedPatternFile made = make_pattern_file(std::move(period), (least_size + unit - 1) / unit * unit);
    if (made == nullptr) return nullptr;
    files_.push_front(made);
    for (bytes_ += made->size; files_.size() > kMostFiles || bytes_ > kMostBytes; files_.pop_back())
      bytes_ -= files_.back()->size;
    return made;
  }

  SharedPatternFile with_inode(std::uint64_t inode) {
    const std::lock_guard lock(mutex_);
    return use([&](const PatternFile& one) { return one.inode == inode; });
  }

 private:
  template <class Matches>
  SharedPatternFile use(Matches matches) {
    const auto found = std::find_if(files_.begin(), files_.end(), [&](const auto& file) { return matches(*file); });
    if (found == files_.end()) return nullptr;
    files_.splice(files_.begin(), files_, found);
    return files_.front();
  }

  std::mutex mutex_;
  std::list<SharedPatternFile> files_;
  std::size_t bytes_ = 0;
};

// Returns how many bytes at the start of `pages` it has filled.
std::size_t map_repeats(std::span<std::uint8_t> pages, Bytes period) {
  // A larger file takes longer to write, and a smaller one needs more mappings.
  constexpr std::size_t kMostMappings = 512;
  constexpr std::size_t kLeastFileBytes = 1 << 20;
  const SharedPatternFile file =
      PatternFiles::instance().with_period(std::move(period), std::max(pages.size() / kMostMappings, kLeastFileBytes));
  std::size_t done = 0;
  while (file != nullptr && done < pages.size()) {
    const std::size_t count = std::min(file->size, pages.size() - done);
    if (mmap(&pages[done], count, kLazyProtection, MAP_PRIVATE | MAP_FIXED | MAP_NORESERVE, file->descriptor.number(),
             0) == MAP_FAILED)
      break;
    done += count;
  }
  return done;
}

// Adjacent pages that map one PatternFile, so that its period runs through them.
struct PatternRun {
  std::uintptr_t begin = 0;
  std::uintptr_t end = 0;
  std::uint64_t inode = 0;
  std::uint64_t offset = 0;  // in the file, of `begin`
};

// The whole pages of the range that map a PatternFile. Only the system knows which mappings `free` has removed.
std::vector<PatternRun> pattern_runs_in(ByteView range) {
  const std::uintptr_t first = align_up(number_of(range.data()), kPageBytes);
  const std::uintptr_t last = (number_of(range.data()) + range.size()) / kPageBytes * kPageBytes;
  std::vector<PatternRun> runs;
  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line);) {
    // A line reads "begin-end rights offset device inode path".
    char* next = line.data();
    PatternRun run{.begin = std::strtoull(next, &next, 16)};
    run.end = std::min<std::uintptr_t>(std::strtoull(next + 1, &next, 16), last);
    if (run.begin >= last) break;
    if (run.end <= first || line.find(kPatternFileName) == std::string::npos) continue;
    run.offset = std::strtoull(std::strchr(next + 1, ' '), &next, 16) + (std::max(run.begin, first) - run.begin);
    run.inode = std::strtoull(std::strchr(next + 1, ' '), nullptr, 10);
    run.begin = std::max(run.begin, first);
    const SharedPatternFile file = PatternFiles::instance().with_inode(run.inode);
    const bool goes_on = file != nullptr && !runs.empty() && runs.back().end == run.begin &&
                         runs.back().inode == run.inode &&
                         (runs.back().offset + run.begin - runs.back().begin) % file->size == run.offset;
    if (goes_on) {
      runs.back().end = run.end;
    } else {
      runs.push_back(run);
    }
  }
  return runs;
}

// Copies those pages of `from` that no longer hold what their file does. The ranges are whole pages of `from`.
void copy_written_pages(std::span<std::uint8_t> to, const std::uint8_t* from, const Descriptor& page_map) {
  // The bits of an entry of /proc/self/pagemap.
  constexpr std::uint64_t kPresentOrSwapped = std::uint64_t{3} << 62;
  constexpr std::uint64_t kOfFile = std::uint64_t{1} << 61;
  constexpr std::size_t kPagesInRead = 16 << 10;
  std::vector<std::uint64_t> entries(kPagesInRead);
  for (std::size_t done = 0; done < to.size(); done += kPagesInRead * kPageBytes) {
    const std::size_t pages = std::min(kPagesInRead, (to.size() - done) / kPageBytes);
    const auto bytes = static_cast<ssize_t>(pages * sizeof(std::uint64_t));
    const auto position = static_cast<off_t>(number_of(from + done) / kPageBytes * sizeof(std::uint64_t));
    const bool is_known = pread(page_map.number(), entries.data(), bytes, position) == bytes;
    for (std::size_t page = 0; page < pages; ++page) {
      const bool is_written = (entries[page] & kPresentOrSwapped) != 0 && (entries[page] & kOfFile) == 0;
      if (is_written || !is_known)
        std::memcpy(&to[done + page * kPageBytes], from + done + page * kPageBytes, kPageBytes);
    }
  }
}

// A sandbox may have the file, and report every page as absent.
bool shows_written_pages(const Descriptor& page_map) {
  std::uint64_t entry = 0;  // it is on a page that has just been written
  const auto position = static_cast<off_t>(number_of(&entry) / kPageBytes * sizeof entry);
  return pread(page_map.number(), &entry, sizeof entry, position) == sizeof entry && entry >> 61 == 4;
}

}  // namespace

std::uint8_t* map_zeros(std::size_t size) {
  void* mapping = mmap(nullptr, size, kLazyProtection, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  return mapping != MAP_FAILED ? static_cast<std::uint8_t*>(mapping) : nullptr;
}

bool can_allocate(std::size_t size) {
  constexpr std::size_t kForHeader = 2 * kPageBytes;
  void* mapping = mmap(nullptr, size + kForHeader, kLazyProtection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return mapping != MAP_FAILED && munmap(mapping, size + kForHeader) == 0;
}

// glibc starts such a mapping with two words: zero, and the mapping's size with a flag. Other allocators, such as
// AddressSanitizer's, start a large block at a page.
[[clang::no_sanitize("address")]] bool has_own_mapping(const void* block, std::size_t size) {
  constexpr std::size_t kHeaderBytes = 2 * sizeof(std::size_t);
  constexpr std::size_t kIsMapped = 2;
  if (number_of(block) % kPageBytes != kHeaderBytes) return false;
  const auto* header = static_cast<const std::size_t*>(block) - 2;
  return header[0] == 0 && header[1] % kPageBytes == kIsMapped && header[1] > size && header[1] - size < 3 * kPageBytes;
}

void fill_lazily(std::span<std::uint8_t> to, ByteView period, std::size_t phase) {
  constexpr std::size_t kLongestPeriod = 4096;
  if (to.size() < kLeastLazyBytes || period.size() > kLongestPeriod || getpagesize() != kPageBytes)
    return write_repeats(to, period, phase);
  const std::size_t head = align_up(number_of(to.data()), kPageBytes) - number_of(to.data());
  Bytes rotated(period.size());
  write_repeats(rotated, period, phase + head);
  const std::size_t mapped =
      map_repeats(to.subspan(head, (to.size() - head) / kPageBytes * kPageBytes), std::move(rotated));
  write_repeats(to.first(head), period, phase);
  write_repeats(to.subspan(head + mapped), period, phase + head + mapped);
}

void copy_lazily(std::span<std::uint8_t> to, const std::uint8_t* from) {
  std::size_t done = 0;
  const int opened = to.size() >= kLeastLazyBytes ? open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC) : -1;
  const Descriptor page_map(opened);
  if (opened >= 0 && shows_written_pages(page_map)) {
    for (const PatternRun& run : pattern_runs_in({from, to.size()})) {
      const SharedPatternFile file = PatternFiles::instance().with_inode(run.inode);
      if (file == nullptr) continue;
      const std::size_t start = run.begin - number_of(from);
      const std::span<std::uint8_t> part = to.subspan(start, run.end - run.begin);
      std::memcpy(&to[done], from + done, start - done);
      fill_lazily(part, file->period, run.offset);
      copy_written_pages(part, from + start, page_map);
      done = start + part.size();
    }
  }
  std::memcpy(to.data() + done, from + done, to.size() - done);
}

void drop_lazy_fills(ByteView range) {
  for (const PatternRun& run : pattern_runs_in(range)) {
    static_cast<void>(mmap(reinterpret_cast<void*>(run.begin), run.end - run.begin, kLazyProtection,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED | MAP_NORESERVE, -1, 0));
  }
}

}  // namespace warpdiff
