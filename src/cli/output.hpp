#pragma once

#include <nlohmann/json.hpp>

#include <string>
#include <vector>

namespace cli {

using Json = nlohmann::ordered_json;

/// Prints rows in aligned columns. `alignment` has an 'l' or an 'r' for each column.
void printTable(const std::vector<std::vector<std::string>>& rows, const std::string& alignment);

void printJson(const Json& value);

}  // namespace cli
