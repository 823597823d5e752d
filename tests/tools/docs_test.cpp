#include <fstream>

#include "tests/support/files.h"
#include "tests/support/shell.h"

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

// A block that opens with a prompt is typed into a shell. Unless it makes its own host, that shell
// is the one that the cookbook starts with.
TEST(Manual, EachTranscriptPrintsWhatItShows) {
  REQUIRE_FUSE();
  int transcripts = 0;
  for (const auto& [where, block] : transcripts_of_the_manual()) {
    std::string typed = block.find("hcafs run") == std::string::npos
                            ? "hcafs run --clock manual -- bash\ncd /sys/class/infiniband\n"
                            : "";
    std::string shown;
    for (const std::string& line : split(block, '\n')) {
      const bool is_typed = line.starts_with("$ ") || line.starts_with("> ");
      (is_typed ? typed : shown) += line.substr(is_typed ? 2 : 0) + '\n';
    }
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
