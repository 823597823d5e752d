#pragma once

#include "tools/audit/cases.h"

namespace hcafs::audit {

// A shell command that takes the steps of the case, and ends with the observation that showed the
// finding. It prints the observations before that one on standard error.
std::string reproduction(const AuditCase& tried, const Finding& finding);
// A shell command that runs one check of the whole program again.
std::string reproduction(const Stage& stage, const Incident& check);
// The command line of the program, as a shell would take it.
std::string shell_words(std::vector<std::string> words);

}  // namespace hcafs::audit
