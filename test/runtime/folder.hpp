// An empty folder, with a space in its name, for the length of a test.
#pragma once

#include <cstdlib>
#include <filesystem>
#include <vector>

namespace support {

class Folder {
 public:
  Folder() {
    std::string name = std::filesystem::temp_directory_path() / "tilegemm test XXXXXX";
    path = mkdtemp(name.data());
  }
  ~Folder() {
    std::error_code ignored;
    std::filesystem::remove_all(path, ignored);
  }
  Folder(const Folder&) = delete;
  Folder& operator=(const Folder&) = delete;

  [[nodiscard]] std::vector<std::filesystem::path> files() const {
    std::vector<std::filesystem::path> found;
    for (const auto& entry : std::filesystem::recursive_directory_iterator(path)) {
      if (!entry.is_directory()) found.push_back(entry);
    }
    return found;
  }

  std::filesystem::path path;
};

}  // namespace support
