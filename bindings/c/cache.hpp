// Compiled kernels on disk. It holds machine code, so it trusts only its user's own files, and root's.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

namespace tilegemm::detail {

class Cache {
 public:
  // With an empty path it keeps nothing.
  explicit Cache(std::filesystem::path folder, std::uintmax_t max_bytes = std::uintmax_t{1} << 30U)
      : folder_(std::move(folder)), max_bytes_(max_bytes) {}

  // The cache that the environment names.
  static Cache of_user();

  [[nodiscard]] const std::filesystem::path& folder() const { return folder_; }

  // An entry that is damaged, or that another user could have written, is a miss.
  [[nodiscard]] std::optional<std::string> read(const std::string& key) const;

  // Returns whether the entry could be written.
  [[nodiscard]] bool write(const std::string& key, const std::string& code) const;

 private:
  [[nodiscard]] std::filesystem::path path_of(const std::string& key) const;
  void drop_least_used() const;

  std::filesystem::path folder_;
  std::uintmax_t max_bytes_;
};

}  // namespace tilegemm::detail
