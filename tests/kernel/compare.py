"""compare.py RULES RECORDING OURS: prints the differences that RULES does not accept, and the rules
that accept nothing, and fails if there are any. tests/data/kernel/differences.txt has the format."""
import difflib
import re
import sys
from dataclasses import dataclass
from pathlib import Path


@dataclass
class Rule:
    place: str
    sign: str
    pattern: re.Pattern[str]
    used: bool = False


def read_rules(path: Path, recording: str) -> list[Rule]:
    rules = []
    files: list[str] = []
    explained = False
    for number, line in enumerate(path.read_text().splitlines(), 1):
        place = f"{path.name}:{number}"
        sign, _, text = line.partition(" ")
        if sign == "in":
            files = text.split()
        elif sign in ("", "#"):
            explained = sign == "#"
        elif sign not in ("-", "+", "?", "~"):
            sys.exit(f"{place}: a line starts with in, #, -, +, ? or ~")
        elif not explained or not files:
            sys.exit(f"{place}: a rule needs an in line, and a reason above it")
        elif recording in files:
            pattern = text if sign == "~" else ".*".join(map(re.escape, text.split("*")))
            rules.append(Rule(place, sign, re.compile(pattern)))
    return rules


def accepts(rules: list[Rule], sign: str, line: str) -> bool:
    matching = [rule for rule in rules if rule.sign == sign and rule.pattern.fullmatch(line)]
    for rule in matching:
        rule.used = True
    return bool(matching)


def read_lines(path: Path, rules: list[Rule]) -> list[str]:
    lines = []
    heading = ""
    for line in path.read_text().splitlines():
        if line.startswith(("# ", "$ ")):
            heading = line[2:] + " | "
        line = heading + line
        for rule in rules:
            if rule.sign == "~":
                line, count = rule.pattern.subn("N", line)
                rule.used |= count > 0
        if not accepts(rules, "?", line):
            lines.append(line)
    return lines


def complaints(rules_file: Path, recording: Path, ours: Path) -> list[str]:
    rules = read_rules(rules_file, recording.name)
    real, simulated = read_lines(recording, rules), read_lines(ours, rules)
    found = []
    matcher = difflib.SequenceMatcher(None, real, simulated, autojunk=False)
    for kind, start, end, our_start, our_end in matcher.get_opcodes():
        if kind != "equal":
            for sign, lines in ("-", real[start:end]), ("+", simulated[our_start:our_end]):
                found += [f"{sign} {line}" for line in lines if not accepts(rules, sign, line)]
    return found + [f"{rule.place}: accepts nothing, so remove it" for rule in rules if not rule.used]


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    wrong = complaints(*map(Path, sys.argv[1:]))
    sys.stdout.writelines(line + "\n" for line in wrong)
    sys.exit(1 if wrong else 0)
