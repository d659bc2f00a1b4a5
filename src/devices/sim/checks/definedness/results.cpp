#include "devices/sim/checks/definedness/results.hpp"

namespace warpdiff::checks::definedness {
namespace {

// Bytes of one copy, or runs of them in downloads. The rest count as defined.
constexpr std::size_t kMostFollowed = 1 << 20;

bool overlap(ByteView a, ByteView b) {
  return std::less{}(a.data(), b.data() + b.size()) && std::less{}(b.data(), a.data() + a.size());
}

}  // namespace

void Results::end_case() {
  for (const auto& [begin, object] : objects_) report_unread(object);
}

void Results::release(Address begin) {
  const auto found = objects_.find(begin);
  if (found == objects_.end()) return;
  report_unread(found->second);
  objects_.erase(found);
}

void Results::define(Address to, std::size_t size) {
  if (const auto [object, offset] = find(to); object != nullptr) object->marks.define(offset, size);
}

void Results::copy(const sim::GlobalObject& into, Address to, Address from, std::size_t size) {
  if (into.is_host_visible()) return download({into.storage.get() + (to - into.begin), size}, from);
  std::vector<std::pair<std::uint64_t, Mark>> undefined;
  if (const auto found = find(from); found.first != nullptr) {
    found.first->unread_since = 0;
    found.first->marks.for_each_undefined(found.second, size, [&](std::uint64_t at, Mark mark) {
      undefined.emplace_back(at - found.second, mark);
      return undefined.size() < kMostFollowed;
    });
  }
  define(to, size);
  for (const auto& [at, mark] : undefined) objects_[into.begin].marks.write(to - into.begin + at, 1, mark);
}

void Results::download(ByteView host, Address from) {
  std::erase_if(downloads_, [&](const Download& earlier) { return overlap(earlier.host, host); });
  const auto found = find(from);
  if (found.first == nullptr) return;
  found.first->unread_since = 0;
  Download run;
  const auto end_run = [&] {
    if (run.host.empty()) return;
    if (run.source.origin != Source::kNeverRead) reach_host(run.source);
    state_.result.may_depend_on_poison = true;
    if (!state_.is_whole_program && downloads_.size() < kMostFollowed) downloads_.push_back(run);
  };
  found.first->marks.for_each_undefined(found.second, host.size(), [&](std::uint64_t at, Mark mark) {
    const std::uint8_t* byte = host.data() + (at - found.second);
    if (byte != run.host.data() + run.host.size() || mark.source != run.source) {
      end_run();
      run = {{byte, std::size_t{0}}, mark.source};
    }
    run.host = {run.host.data(), run.host.size() + 1};
    return true;
  });
  end_run();
}

bool Results::trace_mismatch(ByteView wrong) {
  const auto found = std::find_if(downloads_.begin(), downloads_.end(),
                                  [&](const Download& download) { return overlap(download.host, wrong); });
  if (found == downloads_.end()) return false;
  if (found->source.origin != Source::kNeverRead) {
    origins_.accuse(found->source);
    return false;
  }
  // The host may have written there since.
  if (std::any_of(wrong.begin(), wrong.end(), [&](std::uint8_t byte) { return byte != state_.poison; })) return false;
  state_.result.suspected_read.reset();
  return true;
}

MemoryMarks* Results::marks_for(const sim::Accesses& accesses) {
  const auto found = objects_.find(accesses.target.begin);
  if (found == objects_.end()) return nullptr;
  Object& object = found->second;
  if (accesses.op.access.kind == ptx::Access::kLoad && object.unread_since != launch_) object.unread_since = 0;
  return &object.marks;
}

void Results::store_undefined(const sim::Target& target, std::uint64_t offset, unsigned size, Mark mark) {
  if (target.is_host_memory) return reach_host(mark.source);  // where it may be overwritten unseen
  Object& object = objects_[target.begin];
  object.marks.write(offset, size, mark);
  const Origins::Origin& origin = origins_[mark.source];
  if (mark.source.is_computed && origin.is_from_global_memory && !origin.is_from_library) object.unread_since = launch_;
}

std::pair<Results::Object*, std::uint64_t> Results::find(Address address) {
  const auto after = objects_.upper_bound(address);
  if (after == objects_.begin()) return {};
  auto& [begin, object] = *std::prev(after);
  return address - begin < object.marks.extent() ? std::pair{&object, address - begin} : std::pair<Object*, Address>{};
}

// A target's comparisons say whether it matters. All that a whole program downloads is taken to.
void Results::reach_host(Source source) {
  if (!state_.is_whole_program) return origins_.suspect(source);
  if (source.is_computed || (!source.may_be_padding && !origins_[source].is_from_library)) {
    origins_.report(source, "reaches the host");
  }
}

// What a program's kernels leave behind unread can only be their result.
void Results::report_unread(const Object& object) {
  if (!state_.is_whole_program || object.unread_since == 0) return;
  object.marks.for_each_undefined(0, object.marks.extent(), [&](std::uint64_t, Mark mark) {
    if (!mark.source.is_computed || !origins_[mark.source].is_from_global_memory) return true;
    origins_.report(mark.source, "goes into the kernel's result");
    return false;
  });
}

}  // namespace warpdiff::checks::definedness
