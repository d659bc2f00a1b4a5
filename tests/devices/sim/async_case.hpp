// A fixture for asynchronous instructions, in PTX whose lines have numbers that reports can name.
#pragma once

#include <fmt/format.h>

#include <numeric>
#include <sstream>

#include "simulated_case.hpp"

namespace warpdiff::test {

class AsyncCase : public SimulatedCase {
 protected:
  static constexpr std::size_t kWords = 1024;

  // In a new case, `out` holds 0, 1, 2...
  std::uint32_t* begin_case(std::uint64_t schedule = 0) {
    next_case(schedule);
    std::vector<std::uint32_t> values(kWords);
    std::iota(values.begin(), values.end(), 0);
    return upload("out", values);
  }

  // The code's first line is "k.cu:1". `first` is true in thread 0, and `second` in thread 32. The mbarriers `full` and
  // `empty` expect one arrival.
  void launch(const std::string& code, unsigned threads, void* out, unsigned blocks = 1) {
    std::string body = R"(.reg .pred first, second, p; .reg .b32 t, i, r<4>; .reg .b64 state, a;
        .shared .align 1024 .b8 tile[2048]; .shared .align 8 .b64 full; .shared .align 8 .b64 empty;
        .loc 1 100 0
        mov.u32 t, %tid.x; setp.eq.u32 first, t, 0; setp.eq.u32 second, t, 32; mov.u32 i, 0;
        @first mbarrier.init.shared.b64 [full], 1; @first mbarrier.init.shared.b64 [empty], 1; bar.sync 0;)";
    std::istringstream lines(code);
    unsigned number = 0;
    for (std::string line; std::getline(lines, line);) body += fmt::format("\n.loc 1 {} 0\n{}", ++number, line);
    run_ptx(body, threads, out, ".file 1 \"k.cu\"\n", blocks);
  }

  std::vector<std::uint32_t> run(const std::string& code, unsigned threads = 1, unsigned blocks = 1) {
    std::uint32_t* out = begin_case();
    launch(code, threads, out, blocks);
    return download(out, kWords);
  }

  static std::string wait(std::string_view mbarrier, std::string_view parity) {
    return fmt::format("{{ .reg .pred done; W: mbarrier.try_wait.parity.shared.b64 done, [{}], {}; @!done bra W; }}",
                       mbarrier, parity);
  }
  static std::string expect(unsigned bytes) {
    return fmt::format("@first mbarrier.arrive.expect_tx.shared.b64 _, [full], {};", bytes);
  }
  static std::string load(std::string_view to, std::string_view from, unsigned bytes) {
    return fmt::format(
        "@first cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [{}], [{}], {}, [full];", to, from,
        bytes);
  }
  static std::string store(std::string_view to, std::string_view from, unsigned bytes) {
    return fmt::format("@first cp.async.bulk.global.shared::cta.bulk_group [{}], [{}], {};", to, from, bytes);
  }
  static std::string lines(std::initializer_list<std::string_view> each) {
    std::string text;
    for (const std::string_view line : each) text.append(line).append("\n");
    return text;
  }

  // No finding, and nothing left unchecked.
  testing::AssertionResult is_checked_and_clean() const { return is_clean_apart_from({}); }

  // The only finding is of this kind, and its message has all these parts.
  testing::AssertionResult reports(Kind kind, std::initializer_list<std::string_view> parts) const {
    for (const std::string_view part : parts) {
      if (testing::AssertionResult result = found(kind, "", part); !result) return result << "\nlacks: " << part;
    }
    return findings().front().is_warning ? testing::AssertionFailure() << "only a warning"
                                         : testing::AssertionSuccess();
  }
  testing::AssertionResult races(std::initializer_list<std::string_view> parts) const {
    return reports(Kind::data_race, parts);
  }
};

inline constexpr const char* kCommitAndWait = "cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;";

}  // namespace warpdiff::test
