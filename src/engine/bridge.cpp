// The target API's calls, on the case that is running.
#include <warpdiff/warpdiff.hpp>

#include "engine/case_run.hpp"
#include "engine/compare.hpp"

namespace warpdiff::detail {
namespace {

using engine::CaseEnded;
using engine::CaseRun;

// Ends the case if it has stopped, before or after. No Error escapes, since a target might catch it and carry on.
template <class Body>
void in_case(Body body) {
  CaseRun* run = CaseRun::current();
  if (run == nullptr) runtime::fail_outside_case("the target API");
  try {
    if (!run->outcome().stopped) body(*run);
  } catch (const Error& failure) {
    run->state().outcome.give_up(failure.what());
  }
  if (run->outcome().stopped) throw CaseEnded{};
}

// `differ` says what is wrong, or nothing.
template <class Differ>
void judge(std::string_view name, Differ differ) {
  in_case([&](CaseRun& run) {
    const std::optional<std::string> difference = differ(run.state().poison);
    if (!difference) return run.recorder().pass_comparison();
    const Finding mismatch{Kind::mismatch, named_place(name), *difference};
    run.state().report(mismatch);
    if (!run.is_suppressed(mismatch)) throw CaseEnded{};  // or it would hide every later comparison
  });
}

const input::Value& draw_value(const Domain& domain) {
  const input::Value* value = nullptr;
  in_case([&](CaseRun& run) { value = &run.recorder().draw(domain); });
  return *value;  // NOLINT(clang-analyzer-core.uninitialized.UndefReturn): in_case has thrown otherwise
}

}  // namespace

Elements draw(const Domain& domain) { return draw_value(domain).elements(); }

std::size_t draw_option(const Domain& domain) { return draw_value(domain).option; }

void discard() {
  in_case([](CaseRun& run) { run.state().outcome.discarded = true; });
  throw CaseEnded{};
}

void* make_buffer(std::string_view name, std::size_t count, std::size_t element_size, const void* contents) {
  runtime::Address address = 0;
  in_case([&](CaseRun& run) {
    if (count > (std::size_t{1} << 48) / element_size) {
      throw Error("the buffer {} has an impossible size: {} elements", quote(name), static_cast<std::int64_t>(count));
    }
    address = run.session().allocate(name, count * element_size, contents, /*is_buffer=*/true);
  });
  return reinterpret_cast<void*>(address);
}

void download(void* host, const void* device, std::size_t bytes) {
  in_case([&](CaseRun& run) {
    runtime::Session& session = run.session();
    session.report_uncollected_error();
    if (bytes == 0) session.device().synchronize();
    if (session.copy("download", host, device, bytes, cudaMemcpyDeviceToHost) != cudaSuccess) throw CaseEnded{};
  });
}

void expect(bool holds, std::string_view what) {
  judge(what, [&](std::uint8_t) {
    return holds ? std::nullopt : std::optional(fmt::format("the expectation {} does not hold", quote(what)));
  });
  if (!holds) throw CaseEnded{};  // even if it is suppressed, since what follows may rely on it
}

void expect_equal(std::string_view name, const Elements& actual, const Elements& expected) {
  judge(name, [&](std::uint8_t poison) { return engine::compare_equal({name, actual, expected, poison}); });
}

void expect_near(std::string_view name, const Elements& actual, const Elements& expected, const Tolerance& tolerance) {
  judge(name, [&](std::uint8_t poison) {
    return engine::compare_near({name, actual, expected, poison}, tolerance.abs, tolerance.rel);
  });
}

void expect_same_elements(std::string_view name, const Elements& actual, const Elements& expected) {
  judge(name, [&](std::uint8_t poison) { return engine::compare_same_elements({name, actual, expected, poison}); });
}

}  // namespace warpdiff::detail
