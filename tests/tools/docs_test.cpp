#include <fstream>

#include "tests/support/files.h"
#include "tests/support/shell.h"
#include "tests/tools/packaging/dist.h"

namespace hcafs::test {
namespace {

// The fenced blocks of every page, each with where it starts.
std::vector<std::pair<std::string, std::string>> blocks_of_the_manual() {
  std::vector<std::pair<std::string, std::string>> blocks;
  for (const std::string& page :
       split(output_of("cd " HCAFS_SOURCE_DIR "; ls *.md docs/*.md man/*.md"), '\n')) {
    std::ifstream text(HCAFS_SOURCE_DIR "/" + page);
    bool is_inside = false;
    int number = 0;
    for (std::string line; std::getline(text, line);) {
      ++number;
      if (line.starts_with("```")) {
        is_inside = !is_inside;
        if (is_inside) blocks.emplace_back(fmt::format("{}:{}", page, number), "");
      } else if (is_inside) {
        blocks.back().second += line + '\n';
      }
    }
  }
  return blocks;
}

// The tutorial is one transcript. Its scripts are saved under the name in their second line.
std::vector<std::pair<std::string, std::string>> transcripts_of_the_manual() {
  std::vector<std::pair<std::string, std::string>> transcripts = {{"docs/tutorial.md", ""}};
  for (const auto& [where, block] : blocks_of_the_manual()) {
    const bool is_tutorial = where.starts_with(transcripts.front().first);
    if (is_tutorial && block.starts_with("#!")) {
      const std::vector<std::string> lines = split(block, '\n');
      transcripts.front().second += fmt::format("$ cat > {} << 'END'\n> {}\n> END\n",
                                                lines.at(1).substr(2), join(lines, "\n> "));
    } else if (is_tutorial && block.starts_with("$ ")) {
      transcripts.front().second += block;
    } else if (block.starts_with("$ ")) {
      transcripts.emplace_back(where, block);
    }
  }
  return transcripts;
}

struct Session {
  std::string typed;
  std::string shown;
};

// A block that opens with a prompt is typed into a shell. Unless it makes its own host, that shell
// is the one that the cookbook starts with.
Session session_of(const std::string& block) {
  std::string typed = block.find("hcafs run") == std::string::npos
                          ? "hcafs run --clock manual -- bash\ncd /sys/class/infiniband\n"
                          : "";
  std::string shown;
  for (const std::string& line : split(block, '\n')) {
    const bool is_typed = line.starts_with("$ ") || line.starts_with("> ");
    (is_typed ? typed : shown) += line.substr(is_typed ? 2 : 0) + '\n';
  }
  return {typed, shown};
}

TEST(Manual, EachTranscriptPrintsWhatItShows) {
  REQUIRE_FUSE();
  int transcripts = 0;
  for (const auto& [where, block] : transcripts_of_the_manual()) {
    const auto [typed, shown] = session_of(block);
    const TempDir folder;
    EXPECT_EQ(output_of(fmt::format("cd {}; printf %s {} | bash 2>&1 | expand | sed 's/^bash: line "
                                    "[0-9]*:/bash:/; s/ *$//; /^$/d'",
                                    folder.path(), shell_quoted(typed))),
              shown)
        << where;
    ++transcripts;
  }
  EXPECT_GT(transcripts, 20);
}

TEST(Manual, TheReadmeAndTheTutorialWorkWithTheInstalledPackage) {
  REQUIRE_ROOT();
  REQUIRE_FUSE();
  REQUIRE_DIST();
  for (const auto& [where, block] : transcripts_of_the_manual()) {
    if (!where.starts_with("README.md") && !where.starts_with("docs/tutorial.md")) continue;
    const auto [typed, shown] = session_of(block);
    const TempDir folder;
    EXPECT_EQ(output_of(fmt::format("cd {}; printf %s {} | {} 2>&1 | expand | sed 's/^bash: line "
                                    "[0-9]*:/bash:/; s/ *$//; /^$/d'",
                                    folder.path(), shell_quoted(typed), with_package("bash"))),
              shown)
        << where;
  }
}

// The parameter holds the options of docker run.
class ManualInDocker : public testing::TestWithParam<const char*> {
 protected:
  void SetUp() override {
    REQUIRE_ROOT();
    for (const char* program : {"runc", "apt-get"}) REQUIRE_PROGRAM(program);
  }

  // Returns what the script prints, without the warnings that there is no FUSE.
  static std::string output_in_container(const std::string& script,
                                         const std::string& file = HCAFS_PROGRAM) {
    const TempDir folder;
    folder.write("script", "exec 2>&1\n" + script);
    const Outcome outcome =
        shell(fmt::format("exec {} plain-docker {} {} {} {}",
                          shell_quoted(HCAFS_SOURCE_DIR "/tests/clients/containers/run.sh"),
                          shell_quoted(file), shell_quoted(HCAFS_BINARY_DIR "/engines"),
                          folder.path(), GetParam()),
              290);
    EXPECT_EQ(outcome.status, 0) << outcome;
    constexpr const char* kWarning = "hcafs: warning: running without FUSE";
    EXPECT_THAT(outcome.out, HasSubstr(kWarning));
    std::string printed;
    for (const std::string& line : split(outcome.out, '\n')) {
      if (!line.starts_with(kWarning)) printed += line + '\n';
    }
    return printed;
  }
};

TEST_P(ManualInDocker, TheTutorialPrintsWhatItShows) {
  const auto [typed, shown] = session_of(transcripts_of_the_manual().front().second);
  EXPECT_EQ(
      output_in_container(typed + "hcafs doctor > said && tail -n 1 said"),
      shown + "hcafs run and hcafs audit will work without FUSE, as hcafs-no-fuse(7) describes.\n");
}

TEST_P(ManualInDocker, TheReadmeAndTheTutorialWorkWithTheStaticProgram) {
  REQUIRE_DIST();
  for (const auto& [where, block] : transcripts_of_the_manual()) {
    // The README says that this example needs FUSE.
    if (block.find("--network own") != std::string::npos) continue;
    if (!where.starts_with("README.md") && !where.starts_with("docs/tutorial.md")) continue;
    const auto [typed, shown] = session_of(block);
    EXPECT_EQ(
        output_in_container("printf %s " + shell_quoted(typed) + " | bash 2>&1 | sed 's/ *$//'",
                            dist("hcafs")),
        shown)
        << where;
  }
}

// The whole audit takes minutes, so this tries only the incidents that the README shows.
TEST_P(ManualInDocker, TheAuditOfNodeExporterFindsWhatTheReadmeShows) {
  for (const char* program : {"prometheus-node-exporter", "curl"}) REQUIRE_PROGRAM(program);
  const std::string command = output_of(
      "sed -n 's/^hcafs audit /&--only counter-hangs,ports-unlistable,rate-unreadable "
      "/p' " HCAFS_SOURCE_DIR "/README.md");
  EXPECT_THAT(output_in_container(command + "test $? = 1"),
              AllOf(ContainsRegex("FOUND +counter-hangs +hang .*no answer came within"),
                    ContainsRegex("FOUND +ports-unlistable +collateral "),
                    HasSubstr("225 lines about 9 healthy devices vanished"),
                    HasSubstr("also: rate-unreadable")));
}

INSTANTIATE_TEST_SUITE_P(Settings, ManualInDocker,
                         testing::Values("", "--cap-drop all --user 1000"), [](const auto& test) {
                           return test.index == 0 ? "Default" : "PlainUser";
                         });

TEST(Manual, EachTopologyIsValid) {
  const TempDir folder;
  int topologies = 0;
  for (const auto& [where, block] : blocks_of_the_manual()) {
    if (!block.starts_with("version: ")) continue;
    EXPECT_THAT(output_of("hcafs check " + folder.write("host.yaml", block)),
                ContainsRegex("a valid (topology|cluster)"))
        << where;
    ++topologies;
  }
  EXPECT_GT(topologies, 1);
}

// Checks the installed docs. They are a subset of the source tree, so this covers both.
TEST(Manual, EachLinkLeadsToAFile) {
  const TempDir folder;
  output_of(
      fmt::format("DESTDIR={} cmake --install {} --prefix /usr", folder.path(), HCAFS_BINARY_DIR));
  EXPECT_EQ(output_of("cd " + folder / "usr/share/doc/hcafs" +
                      R"sh( || exit; grep -oHE '\]\([^)#: ]+[)#]' *.md docs/*.md man/*.md |
while IFS=: read -r page link; do test -e "$(dirname $page)/${link:2:-1}" || echo "$page $link"; done)sh"),
            "");
}

TEST(Manual, NoMarkupOrHyphenationIsLeftInTheManPages) {
  REQUIRE_PROGRAM("man");
  const std::string text =
      output_of("for page in " HCAFS_BINARY_DIR
                "/man/*.[0-9]; do LC_ALL=C.UTF-8 MANWIDTH=80 man -l $page; done");
  EXPECT_THAT(text, HasSubstr("rq_num_lle"));
  for (const char* markup : {"**", "](", "\\_", "`", "\u2010"})
    EXPECT_EQ(text.find(markup), std::string::npos) << markup;
}

TEST(Manual, NamesEveryCommandAndOption) {
  const std::string page = *read_file(HCAFS_SOURCE_DIR "/man/hcafs.1.md");
  for (const std::string& command : split(output_of("hcafs complete"), '\n')) {
    EXPECT_THAT(page, HasSubstr("\n**" + command + "**"));
    for (const std::string& option : split(output_of("hcafs complete -- " + command + " -"), '\n'))
      EXPECT_THAT(page, HasSubstr("**" + option + "**"));
  }
}

}  // namespace
}  // namespace hcafs::test
