#include <sys/mman.h>

#include <chrono>

#include "hw/os/process.h"
#include "hw/os/process_memory.h"
#include "hw/sim/agenda.h"
#include "hw/sim/journal.h"
#include "hw/util/ids.h"
#include "tests/support/shell.h"

namespace hcafs::test {
namespace {

using namespace std::chrono_literals;

TEST(Clock, NeverGoesBackAndStopsAtTheEndOfTime) {
  Clock clock;
  clock.advance_to(5s);
  clock.advance_to(1s);
  EXPECT_EQ(clock.now(), 5s);
  EXPECT_EQ(clock.real_time_until(6s), std::nullopt);
  clock.advance_to(Time::max());
  EXPECT_EQ(clock.now(), kEndOfTime);
}

TEST(ProcessMemory, ARangeThatIsPartlyMappedGivesEfault) {
  const auto page = static_cast<std::size_t>(getpagesize());
  auto* pages = static_cast<char*>(
      mmap(nullptr, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  ASSERT_EQ(mprotect(pages + page, page, PROT_NONE), 0);
  const auto last_two = reinterpret_cast<std::uintptr_t>(pages + page - 2);
  errno = 0;
  EXPECT_EQ(write_to_process(getpid(), last_two, "abc").code(), EFAULT);
  EXPECT_EQ(read_from_process(getpid(), last_two, 3).code(), EFAULT);
  EXPECT_EQ(*read_from_process(getpid(), last_two, 2), "ab");
  munmap(pages, 2 * page);
}

TEST(Agenda, RunsItemsByTimeThenInTheOrderAdded) {
  Clock clock;
  Agenda agenda(clock);
  std::string order;
  const auto note = [&](char name) {
    return [&, name] { order += fmt::format("{}{} ", name, clock.now() / 1s); };
  };
  agenda.add({.due = 2s, .period = 2s, .last = 5s, .run = note('a')});
  agenda.add({.due = 4s, .run = note('b')});
  agenda.add({.due = 1s, .run = note('c')});
  EXPECT_EQ(static_cast<int>(agenda.runs_until(9s)), 4);
  agenda.run_until(9s);
  EXPECT_EQ(order, "c1 a2 a4 b4 ");
  EXPECT_EQ(agenda.next_due(), std::nullopt);
}

TEST(Journal, KeepsOnlyTheLatestWholeLines) {
  const Clock clock;
  Journal journal(clock);
  for (int at = 0; at < 100'000; ++at) journal.record("a b", std::to_string(at));
  const Journal::Excerpt kept = journal.read(0, ~0U);
  EXPECT_GT(kept.offset, 0U);
  EXPECT_LE(kept.text.size(), Journal::kMaxBytes);
  EXPECT_THAT(kept.text, AllOf(StartsWith("0.000000 \"a b\" "), EndsWith(" 99999\n")));
}

// The first outputs of splitmix64 for the seed 0. Every GUID and every jitter depends on them.
TEST(Randomness, IsTheSameOnEveryMachine) {
  EXPECT_EQ(mix(0, 0U), 0xe220a8397b1dcdafU);
  EXPECT_EQ(mix(0, 1U), 0x6e789e6aa1b965f4U);
}

TEST(Identifiers, AreSpelledAsInSysfs) {
  const hw::Mac mac = *hw::parse_mac("B8:59:9F:37:82:68");
  EXPECT_EQ(hw::to_string(hw::make_gid(hw::kLinkLocalPrefix, mac.eui64())),
            "fe80:0000:0000:0000:ba59:9fff:fe37:8268");
  EXPECT_EQ(hw::to_string(*hw::parse_ip("10.7.159.71")), "0000:0000:0000:0000:0000:ffff:0a07:9f47");
  EXPECT_EQ(to_string(*hw::parse_pci_address("3B:1f.7")), "0000:3b:1f.7");
  EXPECT_FALSE(hw::parse_pci_address("0000:3b:20.0"));
  EXPECT_FALSE(hw::parse_guid("b859:9f03:0022"));
}

}  // namespace
}  // namespace hcafs::test
