#include "devices/sim/checks/definedness/global_shadows.hpp"

namespace warpdiff::checks::definedness {
namespace {

// The limit on undefined bytes that are tracked through one copy, and on undefined runs in a case's downloads. The rest
// count as defined.
constexpr std::size_t kMaxTracked = 1 << 20;

constexpr std::uint64_t kSpread = 0x9e37'79b9'7f4a'7c15;

bool overlap(ByteView a, ByteView b) {
  return std::less{}(a.data(), b.data() + b.size()) && std::less{}(b.data(), a.data() + a.size());
}

}  // namespace

void GlobalShadows::end_case() {
  for (const auto& [begin, object] : objects_) report_unread(begin, object);
}

void GlobalShadows::allocate(Address begin, std::size_t size) {
  const auto [object, offset] = find(begin);
  if (object == nullptr) return object_at(begin).shadows.reset(size);
  object->shadows.undefine(offset, size);
}

void GlobalShadows::move(Address to, Address from) {
  auto object = objects_.extract(from);
  if (object.empty()) return;
  recent_ = {};
  object.key() = to;
  objects_.insert(std::move(object));
}

void GlobalShadows::release(Address begin) {
  const auto found = objects_.find(begin);
  if (found == objects_.end()) return;
  report_unread(begin, found->second);
  objects_.erase(found);
  recent_ = {};
}

void GlobalShadows::define(Address to, std::size_t size) {
  if (const auto [object, offset] = find(to); object != nullptr) object->shadows.define(offset, size);
}

void GlobalShadows::copy(const sim::GlobalObject& into, Address to, Address from, std::size_t size) {
  if (into.is_host_visible()) return download({into.storage.get() + (to - into.begin), size}, from);
  std::vector<std::pair<std::uint64_t, Shadow>> undefined;
  if (const auto found = find(from); found.first != nullptr) {
    found.first->unread_since = 0;
    found.first->shadows.for_each_undefined(found.second, size, [&](std::uint64_t at, Shadow shadow) {
      undefined.emplace_back(at - found.second, shadow);
      return undefined.size() < kMaxTracked;
    });
    if (!undefined.empty() && found.first->writes.kernel != nullptr) object_at(into.begin).writes = found.first->writes;
  }
  if (undefined.size() == kMaxTracked) {
    state_.result.note_unchecked(
        Origins::kUntracked, "a copy had more than 1 MiB of unwritten bytes, and the rest of them counted as written");
  }
  define(to, size);
  for (const auto& [at, shadow] : undefined) object_at(into.begin).shadows.write(to - into.begin + at, 1, shadow);
}

void GlobalShadows::download(ByteView host, Address from) {
  std::erase_if(downloads_, [&](const UndefinedDownload& earlier) { return overlap(earlier.host, host); });
  const auto found = find(from);
  if (found.first == nullptr) return;
  found.first->unread_since = 0;
  UndefinedDownload run;
  std::vector<UnwrittenRun> unwritten;
  const auto is_tainted_at = [&](const std::uint8_t* byte) {
    return state_.taint.memory.touches(from + (byte - host.data()), 1);
  };
  const auto end_run = [&] {
    if (run.host.empty()) return;
    const auto offset = static_cast<std::uint64_t>(run.host.data() - host.data());
    const bool is_tainted = is_tainted_at(run.host.data());
    if (run.provenance.origin != Provenance::kNeverRead) {
      note_reaches_host(run.provenance, is_tainted);
    } else if (state_.is_whole_program && !is_tainted) {
      unwritten.push_back({.offset = found.second + offset, .size = run.host.size()});
    }
    state_.result.may_depend_on_poison = true;
    if (!state_.is_whole_program && downloads_.size() < kMaxTracked) downloads_.push_back(run);
  };
  found.first->shadows.for_each_undefined(found.second, host.size(), [&](std::uint64_t at, Shadow shadow) {
    const std::uint8_t* byte = host.data() + (at - found.second);
    if (byte != run.host.data() + run.host.size() || shadow.provenance != run.provenance ||
        (state_.taint.is_followed() && is_tainted_at(byte) != is_tainted_at(byte - 1))) {
      end_run();
      run = {{byte, std::size_t{0}}, shadow.provenance};
    }
    run.host = {run.host.data(), run.host.size() + 1};
    return true;
  });
  end_run();
  if (!unwritten.empty())
    warn_of_unwritten_bytes(state_, from - found.second, found.first->writes, unwritten, host.size());
}

bool GlobalShadows::trace_mismatch(ByteView wrong) {
  const auto found = std::find_if(downloads_.begin(), downloads_.end(),
                                  [&](const UndefinedDownload& download) { return overlap(download.host, wrong); });
  if (found == downloads_.end()) return false;
  if (found->provenance.origin != Provenance::kNeverRead) {
    origins_.set_cause(found->provenance);
    return false;
  }
  // The host may have overwritten these bytes since the download.
  if (std::any_of(wrong.begin(), wrong.end(), [&](std::uint8_t byte) { return byte != state_.poison; })) return false;
  state_.result.suspected_read.reset();
  return true;
}

void GlobalShadows::library_read(const sim::LibraryAccess& access, const std::function<void(Address)>& on_undefined) {
  const auto found = find(access.address);
  if (found.first == nullptr) return;
  found.first->unread_since = 0;
  if (found.first->shadows.is_defined(found.second, access.size)) return;
  bool is_first = true;
  found.first->shadows.for_each_undefined(found.second, access.size, [&](std::uint64_t at, Shadow shadow) {
    const Address byte = access.address + (at - found.second);
    if (std::exchange(is_first, false)) {
      const bool has_origin = shadow.provenance.origin != Provenance::kNeverRead;
      library_cause_ = {.origin = (has_origin ? shadow.provenance : origins_.of_library_read(access, byte)).origin,
                        .is_computed = 1};
    }
    on_undefined(byte);
    return true;
  });
}

void GlobalShadows::library_result(const sim::LibraryAccess& access) {
  if (access.reaches_host)
    return note_reaches_host(library_cause_, state_.taint.memory.touches(access.address, access.size));
  begin_launch();  // since a result that nothing reads is marked with the number of its launch
  for (std::size_t at = 0; at < access.size; ++at) {
    store_undefined({.begin = access.object->begin}, access.address - access.object->begin + at, 1,
                    {.bits = UINT8_MAX, .provenance = library_cause_});
  }
}

MemoryShadow* GlobalShadows::shadow_for(const sim::Accesses& accesses) {
  const Address begin = accesses.object.begin;
  RecentObject& recent = recent_[(begin * kSpread >> 32) % recent_.size()];
  if (recent.begin != begin) [[unlikely]] {
    const auto found = objects_.find(begin);
    recent = {.begin = begin, .object = found != objects_.end() ? &found->second : nullptr};
  }
  if (recent.object == nullptr) return nullptr;
  ObjectShadow& object = *recent.object;
  if (accesses.op.access.kind == ptx::Access::kLoad && object.unread_since != launch_) object.unread_since = 0;
  if (state_.is_whole_program && accesses.op.access.kind != ptx::Access::kLoad) {
    object.writes = {.kernel = &accesses.warp.state().kernel,
                     .store = &accesses.op,
                     .sizes = object.writes.sizes | accesses.op.access.size()};
  }
  return &object.shadows;
}

void GlobalShadows::store_undefined(const sim::ResolvedObject& resolved, std::uint64_t offset, unsigned size,
                                    Shadow shadow) {
  // The host may overwrite it without an event.
  if (resolved.is_host_memory)
    return note_reaches_host(shadow.provenance, state_.taint.memory.touches(resolved.begin + offset, size));
  ObjectShadow& object = object_at(resolved.begin);
  object.shadows.write(offset, size, shadow);
  const Origins::OriginLoad& origin = origins_[shadow.provenance];
  if (shadow.provenance.is_computed && origin.is_from_global_memory && !origin.is_from_library)
    object.unread_since = launch_;
}

GlobalShadows::ObjectShadow& GlobalShadows::object_at(Address begin) {
  const auto [entry, is_new] = objects_.try_emplace(begin);
  if (is_new) recent_ = {};
  return entry->second;
}

std::pair<GlobalShadows::ObjectShadow*, std::uint64_t> GlobalShadows::find(Address address) {
  const auto after = objects_.upper_bound(address);
  if (after == objects_.begin()) return {};
  auto& [begin, object] = *std::prev(after);
  return address - begin < object.shadows.extent() ? std::pair{&object, address - begin}
                                                   : std::pair<ObjectShadow*, Address>{};
}

// In a target, the comparisons show whether the value matters. In a whole program, every download is assumed to matter.
void GlobalShadows::note_reaches_host(Provenance provenance, bool is_tainted) {
  if (!state_.is_whole_program) return origins_.offer_cause(provenance);
  if (provenance.is_computed || (!provenance.may_be_padding && !origins_[provenance].is_from_library)) {
    if (is_tainted) return origins_.silence(provenance);
    origins_.report(provenance, "reaches the host");
  }
}

// If a whole program's kernels compute something that nothing reads, it can only be their result.
void GlobalShadows::report_unread(Address begin, const ObjectShadow& object) {
  if (!state_.is_whole_program || object.unread_since == 0) return;
  object.shadows.for_each_undefined(0, object.shadows.extent(), [&](std::uint64_t offset, Shadow shadow) {
    if (!shadow.provenance.is_computed || !origins_[shadow.provenance].is_from_global_memory) return true;
    if (state_.taint.memory.touches(begin + offset, 1)) {
      origins_.silence(shadow.provenance);
      return true;
    }
    origins_.report(shadow.provenance, "goes into the kernel's result");
    return false;
  });
}

}  // namespace warpdiff::checks::definedness
