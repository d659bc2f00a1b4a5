// A finding: a bug in the code under test, as one case showed it.
#pragma once

#include <array>
#include <cstdint>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "results/findings/place.hpp"

namespace warpdiff {

enum class Kind : std::uint8_t {
  mismatch,
  out_of_bounds,
  misaligned_access,
  uninitialized_read,
  data_race,
  barrier_divergence,
  invalid_launch,
  cuda_error,
  hang,
  assertion,
  host_crash,
  wrapped_offset,
};

using Kinds = std::set<Kind>;

inline constexpr std::array<std::string_view, 12> kKindNames{
    "mismatch",  "out-of-bounds",      "misaligned-access", "uninitialized-read",
    "data-race", "barrier-divergence", "invalid-launch",    "cuda-error",
    "hang",      "assertion",          "host-crash",        "wrapped-offset"};

constexpr std::string_view name_of(Kind kind) { return kKindNames.at(static_cast<std::size_t>(kind)); }

// A thread that repeats its loops more often than this is taken to hang.
inline constexpr std::uint32_t kDefaultMaxIterations = 1 << 24;

// Whether nothing more runs on the device after a finding of this kind.
constexpr bool ends_case(Kind kind) {
  return kind == Kind::assertion || kind == Kind::hang || kind == Kind::invalid_launch;
}

// One frame of a host stack. Only `module` and `offset` are known until `symbolize` has run.
struct StackFrame {
  std::string module;        // the path of the executable or shared library
  std::uint64_t offset = 0;  // the instruction's address within it
  std::string function;
  std::string file;
  unsigned line = 0;
};

enum class DeviceKind : std::uint8_t { sim, gpu };

constexpr std::string_view name_of(DeviceKind device) { return device == DeviceKind::gpu ? "gpu" : "sim"; }

// Whose code made the mistake. A mismatch counts as the kernel's, and so does a launch that CUDA refuses.
enum class Side : std::uint8_t { kernel, host };

// How a comparison failed. Each sort is a finding of its own, so that a harmless one does not hide a serious one. The
// sorts are in the order in which a case that has several reports them.
enum class MismatchSort : std::uint8_t {
  none,        // another kind of finding, or a wrong value that is no float
  value,       // a wrong float of no other sort
  unwritten,   // the poison in place of a result
  not_finite,  // a NaN or an infinity in place of a number, or a failure that needs one among the inputs
  denormal,    // zero in place of a denormal number, or a failure that needs one among the inputs
  last_bits,   // a float that differs only in its last bits, or in the sign of zero
};

inline constexpr std::array<std::string_view, 6> kMismatchSortNames{"",           "value",    "unwritten",
                                                                    "not-finite", "denormal", "last-bits"};

constexpr std::string_view name_of(MismatchSort sort) { return kMismatchSortNames.at(static_cast<std::size_t>(sort)); }

struct Finding {
  Kind kind = Kind::mismatch;
  Place place;
  std::string message;
  Side side = Side::kernel;
  DeviceKind device = DeviceKind::sim;  // the one that the case ran on
  bool is_warning = false;              // common practice that is harmless on hardware
  bool is_in_global_memory = false;     // for a data race or an uninitialised read
  bool is_between_commands = false;     // a data race that a missing wait among streams and the host allows
  std::vector<StackFrame> stack;        // innermost first; only if host code crashed or hung
  MismatchSort sort = MismatchSort::none;
  std::uint64_t wrong_elements = 0;           // of a mismatch, whatever their sorts; 0 if they were not counted
  std::vector<Instance> more_instances = {};  // that showed the bug, besides the place's own
  // A suppression that covers this finding, but perhaps not the same bug in another kernel or of another sort. The
  // finding then counts as a bug of its own, so that it cannot hide those.
  std::string suppressed_by = {};
  // For the sort `unwritten`: the same run of the comparison also had a mismatch of the sort `none`. Users may have
  // stored that sort's id for either, and here it evidently stands for the other one.
  bool is_beside_wrong_value = false;

  bool is_same_bug(const Finding& other) const {
    return kind == other.kind && place.key == other.place.key && is_warning == other.is_warning && sort == other.sort &&
           suppressed_by == other.suppressed_by;
  }

  // Such as "misaligned-access-3f9a1c". Two findings have the same id if they are the same bug.
  std::string id(std::string_view target) const;

  // Every id that a user may have stored for this finding. Those of its instances cover every sort of mismatch, and
  // every line of the function that has the same text.
  std::vector<std::string> all_ids(std::string_view target) const;
  bool has_id(std::string_view stored, std::string_view target) const;

  // Most bugs that give wrong values are off by only the last bits for some inputs. So for a mismatch of that sort,
  // this is the id of a wrong value in the same comparison, which stands for it too. It is empty for other findings.
  std::string id_of_larger_error(std::string_view target) const;

  std::vector<Instance> instances() const;

  // Whether the finding is at that place, and has its instance already.
  bool is_at(const Place& where) const;
};

// Whether the finding is an effect that host code saw, which may have its cause elsewhere. The other kinds are causes,
// which a check caught on the device.
inline bool is_symptom(const Finding& finding) {
  return finding.kind == Kind::mismatch || finding.kind == Kind::host_crash || finding.kind == Kind::cuda_error;
}

// The element of `findings` that is the same bug, or null.
template <class Findings>
auto* find_same_bug(Findings& findings, const Finding& wanted) {
  decltype(findings.data()) none = nullptr;
  for (auto& finding : findings) {
    if (finding.is_same_bug(wanted)) return &finding;
  }
  return none;
}

// Adds the finding, or only its instances if the same bug is there already. Returns whether anything was new.
bool add_or_merge(std::vector<Finding>& findings, const Finding& finding);

// Appends those of the finding's instances in a kernel that `instances` lacks.
void gather_instances(std::vector<Instance>& instances, const Finding& finding);

// The kernels of these instances, each once.
std::vector<std::string> kernels_of(const std::vector<Instance>& instances);

// Whether a case with these findings may run on a GPU as shipped, where nothing stops an out-of-bounds access or an
// endless loop. It may not if it could fault or hang there, since either ends the process.
bool may_run_unguarded(const std::vector<Finding>& findings);

// A mistake in host code that has no source line. `what` identifies it.
Finding host_finding(Kind kind, std::string_view what, std::string message);

}  // namespace warpdiff
