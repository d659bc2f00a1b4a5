// Implements the functions that the target API's templates call (include/warpdiff/detail/bridge.hpp). Each acts on the
// case that is running.
#include <warpdiff/warpdiff.hpp>

#include "devices/faults.hpp"
#include "harness/run/case_run.hpp"
#include "harness/target/compare.hpp"
#include "harness/target/difference.hpp"
#include "harness/target/huge_arrays.hpp"
#include "harness/target/in_case.hpp"
#include "harness/target/tainted_elements.hpp"
#include "harness/target/tensor_rules.hpp"
#include "harness/target/weakness.hpp"
#include "input/values/domain.hpp"
#include "input/values/edit.hpp"
#include "input/values/layout.hpp"
#include "input/values/utf8.hpp"
#include "support/lazy_pages.hpp"
#include "support/text.hpp"

namespace warpdiff::detail {
namespace {

using devices::CaseState;
using harness::CaseRun;
using harness::Difference;
using harness::end_case;
using harness::expect_no_difference;
using harness::in_case;
using protocol::ComparisonRule;

// Notes whether the comparison could have failed.
void add_evidence(CaseRun& run, const Compared& compared, const harness::Criterion& criterion, bool has_failed) {
  Evidence& evidence = run.state().result.evidence;
  std::uint64_t& proven = run.target().proven_comparisons;
  const std::uint64_t bit = comparison_bit(compared.name);
  if ((proven & bit) == 0 && !has_failed) {
    if (const std::optional<Weakness> weakness = harness::weakness_of(compared, criterion))
      return evidence.add_weak(compared.name, bit, *weakness);
  }
  proven |= bit;
  evidence.proven |= bit;
}

// `compare` takes a Comparison, and a place for the share of its tolerance that it used.
template <class Compare>
void compare_elements(const Compared& compared, const harness::Criterion& criterion, Compare compare) {
  expect_no_difference({compared.name}, [&](CaseRun& run) {
    CaseState& state = run.state();
    harness::Comparison comparison{compared, state.poison};
    double share = 0;
    std::optional<Difference> difference = harness::differing_shapes(comparison);
    if (!difference) difference = compare(comparison, share);
    if (difference || run.observer() != nullptr) {
      comparison.source = run.tensor_downloads().source_of(compared.actual);
      if (comparison.source != nullptr && difference && difference->address != nullptr)
        difference = compare(comparison, share);
    }
    add_evidence(run, compared, criterion, difference.has_value());
    if (difference && state.result.tainted) {
      double unused_share = 0;
      difference = harness::without_tainted_elements(
          state, comparison, criterion.rule, *difference,
          [&](const harness::Comparison& rest) { return compare(rest, unused_share); });
    }
    if (share > 0) {
      state.result.tolerance_used.raise(share, compared.name);
      state.result.coverage.tolerance_share = state.result.tolerance_used.share;
    }
    if (harness::CaseObserver* observer = run.observer()) [[unlikely]] {
      run.session().streams().check_host_accesses();
      const cuda_api::HostAccessGuard::OpenPages open = run.session().streams().open_pages();
      observer->on_comparison(comparison, criterion, difference ? &*difference : nullptr);
    }
    return difference;
  });
}

void compare_exactly(const Compared& compared, ComparisonRule rule,
                     std::optional<Difference> (*compare)(const harness::Comparison&)) {
  compare_elements(compared, {.rule = rule},
                   [compare](const harness::Comparison& comparison, double& /*share*/) { return compare(comparison); });
}

inline std::size_t bytes_in(std::string_view buffer, std::string_view what, std::size_t count,
                            std::size_t element_size) {
  if (__uint128_t{count} * element_size <= std::size_t{1} << 48) return count * element_size;
  throw Error("the buffer {} has an impossible {}: {} elements", quote(buffer), what, static_cast<std::int64_t>(count));
}

// Refuses a huge draw, since running out of memory would look like a crash of the target.
[[gnu::noinline]] void require_host_memory(const input::Value& value, const Limits& limits) {
  const std::size_t bytes = value.size() * input::size_of(value.type);
  if (bytes > limits[kMaxDrawSize])
    refuse_past(limits, kMaxDrawSize, fmt::format("the draw {} has {}", quote(value.name), count_of(bytes, "byte")));
}

[[gnu::noinline]] void copy_as_utf8(const input::Value& value, void* destination, MakeRoom make_room) {
  const std::string text = input::to_utf8(input::expanded(value));
  std::copy(text.begin(), text.end(), static_cast<char*>(make_room(destination, text.size())));
}

void copy_to_target(CaseRun& run, const input::Value& value, void* destination, MakeRoom make_room) {
  if (value.is_recipe()) {
    const std::size_t bytes = value.size() * input::size_of(value.type);
    if (bytes > kHugeBytes && harness::copy_huge_array(run, value, destination, make_room)) return;
    require_host_memory(value, run.settings().limits);
    harness::require_work_for_bytes(run, bytes);
  }
  if (value.type.scalar == Scalar::character) return copy_as_utf8(value, destination, make_room);
  input::expand(value, make_room(destination, value.size()));
}

}  // namespace

void draw(const Domain& domain, void* destination, MakeRoom make_room) {
  in_case([&](CaseRun& run) {
    BatchingObstacles& obstacles = run.state().result.obstacles;
    if (input::may_be_huge(domain)) [[unlikely]] {
      obstacles.may_draw_huge_array = true;
      harness::require_possible_size(run, domain);
    }
    if (domain.is_size) obstacles.size_bits += std::bit_width(load_unaligned<std::uint64_t>(domain.high) * 3 / 4);
    const input::Value& value = run.recorder().draw(domain);
    if (value.shape != Shape::list) return copy_to_target(run, value, destination, make_room);
    for (const input::Value& row : value.rows) copy_to_target(run, row, destination, make_room);
  });
}

TensorLayout draw_layout(std::string_view name, const Extents& shape, const Layouts& allowed) {
  constexpr std::size_t kLargestAlignment = 1 << 16;
  TensorLayout layout;
  in_case([&](CaseRun& run) {
    harness::require_valid_shape(name, shape);
    if (allowed.alignment - 1 >= kLargestAlignment) {
      throw Error("the layouts of {} are aligned to {} elements, and that must be from 1 to {}", quote(name),
                  static_cast<std::int64_t>(allowed.alignment), kLargestAlignment);
    }
    const std::string layout_name = std::string(name) + ".layout";
    const Domain domain{
        .name = layout_name, .shape = Shape::layout, .type = {Scalar::u64, 1}, .extents = &shape, .layouts = &allowed};
    if (allowed.freedoms != 0) {
      layout = input::layout_in(run.recorder().draw(domain));
    } else {
      layout = input::simplest_layout(shape, allowed);
    }
  });
  return layout;
}

void draw_tensor(const Domain& element, const TensorLayout& layout, void* destination, MakeRoom make_room) {
  const std::size_t element_size = input::size_of(element.type);
  in_case([&](CaseRun& run) {
    harness::note_buffer_name(element.name);
    harness::require_valid_layout(element.name, layout);
    if (input::drawn_shape(layout) != layout.shape)
      harness::require_host_tensor(run, element.name, layout.shape.count() * element_size);
  });
  const Extents shape = input::drawn_shape(layout);
  Domain domain = element;
  domain.shape = Shape::array;
  domain.min_size = domain.max_size = shape.count();
  domain.extents = &shape;
  if (shape == layout.shape) return draw(domain, destination, make_room);

  Bytes drawn(shape.count() * element_size);
  draw(domain, drawn.data(), [](void* bytes, std::size_t /*count*/) { return bytes; });
  TensorLayout repeated{.shape = layout.shape, .strides = TensorLayout::contiguous(shape).strides};
  for (std::size_t dimension = 0; dimension < shape.rank(); ++dimension) {
    if (layout.strides[dimension] == 0) repeated.strides[dimension] = 0;
  }
  input::gather(make_room(destination, layout.shape.count()), drawn.data(), repeated, element_size);
}

std::size_t draw_option(const Domain& domain) {
  std::size_t option = 0;
  in_case([&](CaseRun& run) { option = run.recorder().draw(domain).option; });
  return option;
}

void discard() {
  in_case([](CaseRun& run) { run.state().result.discarded = true; });
  end_case();
}

void* make_buffer(std::string_view name, std::size_t count, std::size_t element_size, const void* contents,
                  std::size_t offset) {
  Address address = 0;
  in_case([&](CaseRun& run) {
    harness::note_buffer_name(name);
    const std::size_t size = bytes_in(name, "size", count, element_size);
    const std::size_t offset_bytes = bytes_in(name, "offset", offset, element_size);
    constexpr std::size_t kLargeBuffer = 256 << 10;
    if (offset_bytes + size > kLargeBuffer) {
      run.state().result.obstacles.has_huge_buffer |= offset_bytes + size > input::kMaxListedBytes;
      harness::require_work_for_bytes(run, offset_bytes + size);
    }
    address =
        run.session().allocate(name, offset_bytes + size, offset_bytes == 0 ? contents : nullptr, /*is_buffer=*/true) +
        offset_bytes;
    if (offset_bytes == 0) return;
    run.state().pieces.declare({.begin = address, .size = size, .name = std::string(name)});
    if (contents != nullptr)
      run.session().submit(Upload{.to = address, .from = {static_cast<const std::uint8_t*>(contents), size}});
  });
  return reinterpret_cast<void*>(address);
}

void declare_piece(std::string_view name, const void* device, std::size_t count, std::size_t element_size,
                   bool is_kept) {
  in_case([&](CaseRun& run) {
    harness::note_buffer_name(name);
    CaseState& state = run.state();
    const Extent piece{.begin = reinterpret_cast<Address>(device),
                       .size = bytes_in(name, "size", count, element_size),
                       .name = name.empty() ? "piece" : std::string(name)};
    if (device == nullptr && count == 0) return;  // many pools return null when asked for no bytes
    if (state.allocations.containing(piece.begin, piece.size) != nullptr)
      return run.session().declare_piece(piece, is_kept);
    throw Error("the piece {} is not inside one allocation: it has {} at {}", quote(name), count_of(piece.size, "byte"),
                devices::describe_address(state, piece.begin, state.allocations.nearest(piece.begin)));
  });
}

void fill_buffer(void* device, std::size_t count, std::size_t element_size, const void* element) {
  in_case([&](CaseRun& run) {
    cuda_api::Session& session = run.session();
    const auto address = reinterpret_cast<Address>(device);
    const ByteView pattern(static_cast<const std::uint8_t*>(element), element_size);
    const std::size_t size = count * element_size;
    if (size == 0) return;
    if (std::equal(pattern.begin() + 1, pattern.end(), pattern.begin()))
      return session.submit(Fill{.to = address, .size = size, .byte = pattern[0]});
    if (harness::fill_huge_buffer(run, address, size, pattern)) return;
    // Upload a first part, and double it with copies on the device, so that the host never holds a huge buffer.
    constexpr std::size_t kFirstPart = 1 << 16;
    Bytes part;
    while (part.size() < std::min(size, kFirstPart)) part.insert(part.end(), pattern.begin(), pattern.end());
    session.submit(Upload{.to = address, .from = part});
    for (std::size_t done = part.size(); done < size; done *= 2) {
      session.submit(Copy{.to = address + done, .from = address, .size = std::min(done, size - done)});
    }
  });
}

cudaStream_t stream() {
  cudaStream_t handle = nullptr;
  in_case([&](CaseRun& run) { handle = run.session().streams().case_stream(); });
  return handle;
}

void download(void* host, const void* device, std::size_t bytes) {
  in_case([&](CaseRun& run) {
    cuda_api::Session& session = run.session();
    session.report_uncollected_error();
    if (session.download(host, device, bytes) != cudaSuccess) end_case();
  });
}

void expect(bool holds, std::string_view what, const char* file, unsigned line) {
  expect_no_difference({.text = what, .file = file, .line = line}, [&](CaseRun& run) -> std::optional<Difference> {
    run.state().result.evidence.has_expectation = true;
    if (holds) return std::nullopt;
    return Difference{fmt::format("the expectation {} does not hold", quote(what))};
  });
  if (!holds) end_case();  // even if it is suppressed, since what follows may rely on it
}

void expect_success(cudaError_t status, std::string_view what) {
  in_case([&](CaseRun& run) {
    if (status == cudaSuccess) return run.recorder().pass_comparison();
    run.session().synchronize();  // an earlier kernel's fault may be the cause
    run.state().report({.kind = Kind::cuda_error,
                        .place = harness::comparison_place({what}, run.recorder()),
                        .message = fmt::format("{} failed with {}{}", printable(what), cudaGetErrorName(status),
                                               run.session().describe_invalidation()),
                        .side = Side::host});
    end_case();
  });
}

void expect_room(std::string_view name, std::size_t size, std::size_t wanted) {
  if (wanted <= size) return;
  expect_no_difference({name}, [&](CaseRun&) {
    return Difference{fmt::format("{} has {}, expected at least {}", printable(name), count_of(size, "element"),
                                  static_cast<std::int64_t>(wanted))};
  });
  end_case();
}

void expect_equal(const Compared& compared) {
  compare_exactly(compared, harness::compares_as_bits(compared) ? ComparisonRule::same_bits : ComparisonRule::near,
                  harness::compare_equal);
}

void expect_same_bits(const Compared& compared) {
  compare_exactly(compared, ComparisonRule::same_bits, harness::compare_bits);
}

void expect_same_elements(const Compared& compared) {
  compare_exactly(compared, ComparisonRule::same_elements, harness::compare_same_elements);
}

void expect_string(const Compared& compared) {
  compare_exactly(compared, ComparisonRule::text, harness::compare_string);
}

void expect_near(const Compared& compared, const Tolerance& tolerance) {
  compare_elements(compared, {.rule = ComparisonRule::near, .tolerance = tolerance},
                   [&](const harness::Comparison& comparison, double& share) {
                     return harness::compare_near(comparison, tolerance, share);
                   });
}

void expect_within(const Compared& compared, const Elements& bounds) {
  compare_elements(compared, {.rule = ComparisonRule::near, .bounds = &bounds},
                   [&](const harness::Comparison& comparison, double& share) {
                     return harness::compare_within(comparison, bounds, share);
                   });
}

void expect_none_rejected(const Compared& compared, std::size_t first, std::size_t rejected) {
  compare_elements(compared, {.rule = ComparisonRule::targets_own},
                   [&](const harness::Comparison& comparison, double& /*share*/) {
                     return harness::describe_rejection(comparison, first, rejected);
                   });
}

}  // namespace warpdiff::detail
