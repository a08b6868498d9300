#ifndef LAPIDARY_COMPILER_IMPORT_MODELMETADATA_H
#define LAPIDARY_COMPILER_IMPORT_MODELMETADATA_H

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace lapidary {

/// What a model says of itself. A text may hold any bytes.
struct ModelMetadata {
  std::string producerName;
  std::string producerVersion;
  std::string graphName;
  std::string domain;
  std::string description;
  std::string graphDescription;
  std::optional<int64_t> version;
  /// Each key once, at its first place and with its last value.
  std::vector<std::pair<std::string, std::string>> properties;
};

} // namespace lapidary

#endif // LAPIDARY_COMPILER_IMPORT_MODELMETADATA_H
