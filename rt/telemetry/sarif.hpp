// The pieces that every SARIF log of Corbel's has in common.
#pragma once

#include <string>
#include <string_view>

namespace corbel::rt::telemetry {

constexpr std::string_view sarif_schema =
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";

// A message object, in JSON.
std::string sarif_message(std::string_view text);

// An artifactLocation object, in JSON.
std::string sarif_artifact(std::string_view path);

}  // namespace corbel::rt::telemetry
