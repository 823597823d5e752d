#pragma once

#include "tools/audit/auditor.h"
#include "tools/audit/stage.h"

namespace hcafs::audit {

// Fills in what the program read on the healthy host, and which files of a port it never read.
void note_files_read(const Stage& stage, AuditResult& result);

}  // namespace hcafs::audit
