#include "cache.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <vector>

namespace tilegemm::detail {

namespace {

namespace fs = std::filesystem;
using File = std::unique_ptr<FILE, int (*)(FILE*)>;

constexpr std::string_view entry_prefix = "kernel-";

std::string digest_of(std::string_view bytes) {
  char digits[17];
  std::snprintf(digits, sizeof digits, "%016zx", std::hash<std::string_view>{}(bytes));
  return digits;
}

// An entry is the digest of the rest, the whole key, a zero byte, and the code.
constexpr size_t digest_size = 16;

bool is_private(const struct stat& facts) {
  return (facts.st_uid == geteuid() || facts.st_uid == 0) && (facts.st_mode & (S_IWGRP | S_IWOTH)) == 0;
}

fs::path from_environment(const char* name, const char* rest) {
  const char* const value = secure_getenv(name);
  return value == nullptr || *value == 0 ? fs::path() : fs::path(value) / rest;
}

}  // namespace

Cache Cache::of_user() {
  for (const fs::path& folder :
       {from_environment("TILEGEMM_CACHE", "kernels"), from_environment("XDG_CACHE_HOME", "tilegemm/kernels"),
        from_environment("HOME", ".cache/tilegemm/kernels")}) {
    if (!folder.empty()) return Cache(folder);
  }
  return Cache({});
}

fs::path Cache::path_of(const std::string& key) const { return folder_ / (std::string(entry_prefix) + digest_of(key)); }

std::optional<std::string> Cache::read(const std::string& key) const {
  if (folder_.empty()) return {};
  // Opening a pipe would otherwise wait for a writer.
  const int descriptor = open(path_of(key).c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
  if (descriptor < 0) return {};
  const File file(fdopen(descriptor, "r"), std::fclose);
  struct stat facts = {};
  if (file == nullptr || fstat(descriptor, &facts) != 0 || !S_ISREG(facts.st_mode) || !is_private(facts)) return {};
  const auto size = static_cast<size_t>(facts.st_size);
  const size_t start = digest_size + key.size() + 1;
  if (size < start || size > max_bytes_) return {};
  std::string entry(size, 0);
  if (std::fread(entry.data(), 1, size, file.get()) != size) return {};
  const std::string_view rest = std::string_view(entry).substr(digest_size);
  if (!entry.starts_with(digest_of(rest)) || !rest.starts_with(key + '\0')) return {};
  futimens(descriptor, nullptr);
  return entry.substr(start);
}

bool Cache::write(const std::string& key, const std::string& code) const {
  if (folder_.empty()) return false;
  std::error_code ignored;
  fs::create_directories(folder_.parent_path(), ignored);
  mkdir(folder_.c_str(), S_IRWXU);
  struct stat facts = {};
  if (stat(folder_.c_str(), &facts) != 0 || !is_private(facts)) return false;
  const std::string path = path_of(key);
  std::string unfinished = path + "-XXXXXX";
  const int descriptor = mkostemp(unfinished.data(), O_CLOEXEC);
  if (descriptor < 0) return false;
  const std::string rest = key + '\0' + code;
  const std::string entry = digest_of(rest) + rest;
  const bool is_whole = ::write(descriptor, entry.data(), entry.size()) == std::ssize(entry);
  const bool is_kept = close(descriptor) == 0 && is_whole && std::rename(unfinished.c_str(), path.c_str()) == 0;
  if (!is_kept) unlink(unfinished.c_str());
  drop_least_used();
  return is_kept;
}

// What a killed process left unfinished goes the same way. Other processes may be removing files too.
void Cache::drop_least_used() const {
  struct Entry {
    fs::file_time_type used;
    std::uintmax_t bytes;
    fs::path path;
  };
  std::vector<Entry> entries;
  std::error_code listing;
  for (fs::directory_iterator file(folder_, listing); !listing && file != fs::directory_iterator();
       file.increment(listing)) {
    std::error_code error;
    const Entry entry{file->last_write_time(error), file->file_size(error), file->path()};
    if (!error && entry.path.filename().native().starts_with(entry_prefix)) entries.push_back(entry);
  }
  std::ranges::sort(entries, std::greater{}, &Entry::used);
  std::uintmax_t bytes = 0;
  for (const Entry& entry : entries) {
    bytes += entry.bytes;
    if (bytes > max_bytes_) unlink(entry.path.c_str());
  }
}

}  // namespace tilegemm::detail
