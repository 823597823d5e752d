#pragma once

#include <span>
#include <string>
#include <vector>

namespace hcafs::fs {

// Returns the completions that the command table allows after `words`: keywords, options such as
// "takes=" and "on=read", and the placeholders PORT, DEVICE, PATH, MODEL and KIND, which the caller
// expands.
std::vector<std::string> words_after(std::span<const std::string> words);

}  // namespace hcafs::fs
