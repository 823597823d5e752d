#include "tools/audit/report.h"
#include "tools/audit/reproduce.h"

namespace hcafs::audit {
namespace {

// A run of backticks that is longer than any in `text`.
std::string fence_for(std::string_view text, std::size_t least) {
  std::string fence(least, '`');
  while (text.find(fence) != std::string_view::npos) fence += '`';
  return fence;
}

// All text that comes from the program or from a user's file goes through one of these two, so that
// it cannot become a link, a mention or HTML.
std::string code_block(const std::string& text) {
  const std::string plain = printable(text.substr(0, text.find_last_not_of('\n') + 1));
  return fmt::format("{0}text\n{1}\n{0}\n\n", fence_for(plain, 3), plain);
}

std::string code_span(const std::string& text) {
  std::string plain = printable(text);
  std::replace(plain.begin(), plain.end(), '\n', ' ');
  const bool needs_space = plain.starts_with('`') || plain.ends_with('`');
  return fmt::format("{0}{1}{2}{1}{0}", fence_for(plain, 1), needs_space ? " " : "", plain);
}

std::string part(std::string_view title, const std::string& text) {
  return text.empty() ? "" : fmt::format("{}:\n\n{}", title, code_block(text));
}

}  // namespace

std::string markdown_report(const AuditResult& result, const std::vector<std::string>& program) {
  const std::vector<MergedFinding> findings = merged_findings(result, true);
  std::string text =
      "# Audit of a program on simulated RDMA hardware\n\n"
      "hcafs simulates InfiniBand and RoCE adapters, and shows them as Linux does. `hcafs audit` "
      "ran this program, "
      "unmodified, while the simulated hardware changed and failed. No real adapter is needed to "
      "reproduce a finding.\n\n" +
      code_block(shell_words(program));
  text += findings.empty() ? "There is no finding.\n\n"
                           : "Each finding below showed in two separate tries.\n\n";
  if (result.was_interrupted)
    text += "The audit was interrupted, so this report is not complete.\n\n";
  for (const MergedFinding& each : findings) {
    const Finding& finding = *each.finding;
    text +=
        fmt::format("## {}: {}{}\n\n", code_span(each.incident->name),
                    word_for(kVerdicts, finding.verdict), finding.is_accepted ? " (known)" : "");
    text += code_block(each.evidence()) + part("Devices", join(each.devices, ", ")) +
            part("Output before", join(finding.before, "\n")) +
            part("Output after", join(finding.after, "\n")) + part("What was true", finding.truth) +
            part("Standard error", finding.errors) +
            part("Other incidents with the same result", join(each.also, ", ")) +
            part("Why this happens on real hosts", each.incident->source) +
            part("To reproduce it", finding.reproduce);
  }
  text += "## What else was tried\n\n" +
          part("The health check does not cover", join(gap_lines(result), "\n"));
  for (const auto& [fate, names] : quiet_incidents(result)) {
    const std::string title =
        fate.first == "ok"
            ? "Passed"
            : fmt::format("{}, because {}", fate.first == "n/a" ? "Not applicable" : "Not judged",
                          code_span(fate.second));
    text += part(title, join(names, "\n"));
  }
  const auto listed = [](const std::set<std::string>& names) {
    return join(std::vector(names.begin(), names.end()), "\n");
  };
  text += "## What the program reads\n\n" +
          part("On the healthy host it used", listed(result.read)) +
          part("It never read these files of a port", listed(result.never_read));
  text.pop_back();
  return text;
}

}  // namespace hcafs::audit
