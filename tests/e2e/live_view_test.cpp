// What a campaign shows on a terminal.
#include <pty.h>

#include "campaign_fixture.hpp"
#include "support/descriptor.hpp"

namespace warpdiff::test {
namespace {

class LiveView : public Campaign {
 protected:
  // All that a terminal of 70 columns and 6 rows receives. The campaign is interrupted once that has shown `awaited`.
  std::string watch(const Words& environment, const Words& targets, const std::string& awaited) const {
    int ours = -1;
    int theirs = -1;
    const winsize size{.ws_row = 6, .ws_col = 70};
    EXPECT_EQ(openpty(&ours, &theirs, nullptr, nullptr, &size), 0);
    Words words = environment + command(targets, {"--keep-going"});
    std::erase(words, "--json");
    const auto campaign = start(words, "campaign", theirs);
    close(theirs);
    const Descriptor terminal(ours);
    fcntl(ours, F_SETFL, O_NONBLOCK);
    std::string shown;
    EXPECT_TRUE(eventually([&] {
      std::array<char, 4096> chunk{};
      for (ssize_t count = 0; (count = ::read(ours, chunk.data(), chunk.size())) > 0;)
        shown.append(chunk.data(), count);
      return testing::Value(shown, ContainsRegex(awaited));
    })) << shown;
    campaign->send_signal(SIGINT);
    fcntl(ours, F_SETFL, 0);
    Bytes rest;
    terminal.read_to_end(rest);
    return shown + std::string(as_text(rest));
  }

  // The lines that are left once the cursor's moves have been carried out.
  static std::string final_screen(const std::string& received) {
    static const std::regex kToken("\033\\[([0-9]*)([A-Za-z])|[^\033]");
    Words lines(1);
    std::size_t row = 0;
    for (std::sregex_iterator token(received.begin(), received.end(), kToken), end; token != end; ++token) {
      if ((*token)[2] == "A") {
        row -= std::stoul((*token)[1]);
        lines.resize(row + 1);
        lines.back().clear();
      }
      if (token->str() == "\n") lines.resize(++row + 1);
      if (!(*token)[2].matched && token->str() != "\r" && token->str() != "\n") lines[row] += token->str();
    }
    std::string screen;
    for (const std::string& line : lines) screen += line + '\n';
    return screen;
  }
};

TEST_F(LiveView, ItShowsEachTargetFitsTheScreenAndLeavesOnlyTheReports) {
  const std::string received =
      watch({"TERM=xterm", "NO_COLOR="}, {"odd_grids", "global_overrun", "reads_in_bounds", "many_steps"},
            "\033\\[31mglobal_ov +searching +[0-9.kM]+ +[0-9.kM]+ +[1-9][0-9]* +[1-9][0-9]* +1 +[0-9]+s");
  EXPECT_THAT(received, ContainsRegex("target +state +cases +cases/s +coverage +corpus +findings +quiet"));
  EXPECT_THAT(received, HasSubstr("1 target not shown"));
  EXPECT_THAT(received, Not(ContainsRegex("\033\\[[6-9]A")));
  const std::string screen = final_screen(received);
  EXPECT_THAT(screen, Not(HasSubstr("cases/s")));
  EXPECT_THAT(screen, ContainsRegex("out-of-bounds in global_overrun .*replay: .*odd_grids \\(sim\\): clean"));
}

TEST_F(LiveView, NoColorAndADumbTerminalAreHonoured) {
  const std::string plain = watch({"TERM=xterm", "NO_COLOR=1"}, {"odd_grids"}, "cases/s");
  EXPECT_THAT(plain, Not(ContainsRegex("\033\\[[0-9;]*m")));
  EXPECT_THAT(watch({"TERM=dumb"}, {"odd_grids"}, "since progress"), Not(HasSubstr("\033")));
}

}  // namespace
}  // namespace warpdiff::test
