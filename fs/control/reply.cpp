#include "fs/control/reply.h"

#include <nlohmann/json.hpp>

namespace hcafs::fs {

using Json = nlohmann::ordered_json;

void Reply::append(const Reply& next) {
  output += next.output;
  text += next.output;
  for (const std::string& note : next.notes) text += "note: " + note + '\n';
  notes.insert(notes.end(), next.notes.begin(), next.notes.end());
  facts = std::exchange(has_command, true) ? std::vector<Fact>() : next.facts;
}

std::string Reply::file_contents() const {
  if (refusal) return fmt::format("{}error: {}\n", text, refusal->reason);
  return text.empty() ? "ok\n" : text;
}

std::string Reply::encode() const {
  Json all = {{"output", output}, {"notes", notes}, {"text", text}, {"facts", Json::object()}};
  for (const auto& [name, value] : facts)
    all["facts"][name] = std::visit([](const auto& plain) { return Json(plain); }, value);
  if (refusal) all["refusal"] = {refusal->code, refusal->reason};
  std::string bytes;
  Json::to_cbor(all, bytes);
  return bytes;
}

Result<Reply> Reply::decode(std::string_view bytes) try {
  const Json all = Json::from_cbor(bytes);
  Reply reply{all.at("output"), all.at("notes"), all.at("text")};
  for (const auto& [name, value] : all.at("facts").items()) {
    if (value.is_string()) {
      reply.facts.emplace_back(name, value.get<std::string>());
    } else if (value.is_number_float()) {
      reply.facts.emplace_back(name, value.get<double>());
    } else {
      reply.facts.emplace_back(name, value.get<std::uint64_t>());
    }
  }
  if (all.contains("refusal")) reply.refusal = Error{all["refusal"].at(0), all["refusal"].at(1)};
  return reply;
} catch (const Json::exception&) {
  return failure(EPROTO, "the reply cannot be decoded: is the daemon another version of hcafs?");
}

}  // namespace hcafs::fs
