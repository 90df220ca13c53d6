// The cache of kernels, whatever happens to its files.
#include "../../bindings/c/cache.hpp"

#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <fstream>

#include "folder.hpp"
#include "support/catch.hpp"

namespace {

namespace fs = std::filesystem;
using support::Folder;
using tilegemm::detail::Cache;

std::string code() { return std::string("machine\0code", 12) + std::string(100, 'x'); }

// Returns the process, which ends with status 0 if the body holds.
pid_t start(const auto& body) {
  const pid_t process = fork();
  if (process == 0) _exit(body() ? 0 : 1);
  return process;
}

bool succeeds(pid_t process) {
  int status = 1;
  return waitpid(process, &status, 0) == process && status == 0;
}

}  // namespace

TEST_CASE("an entry is private, and is found only by its own key") {
  const Folder folder;
  const Cache cache(folder.path / "new" / "kernels");
  CHECK(!cache.read("key"));
  REQUIRE(cache.write("key", code()));
  CHECK(cache.read("key") == code());
  CHECK(fs::status(cache.folder()).permissions() == fs::perms::owner_all);
  const fs::path entry = folder.files().at(0);
  CHECK(fs::status(entry).permissions() == (fs::perms::owner_read | fs::perms::owner_write));

  // This makes it look as if two keys had one digest.
  REQUIRE(cache.write("yek", "other"));
  for (const fs::path& file : folder.files()) {
    if (file != entry) fs::copy_file(entry, file, fs::copy_options::overwrite_existing);
  }
  CHECK(!cache.read("yek"));
}

TEST_CASE("an entry that is cut short, or has any byte changed, is a miss and is then replaced") {
  const Folder folder;
  const Cache cache(folder.path);
  REQUIRE(cache.write("key", code()));
  const fs::path entry = folder.files().at(0);
  for (size_t place = fs::file_size(entry); place-- > 0;) {
    std::fstream file(entry);
    const auto offset = static_cast<std::streamoff>(place);
    const auto changed = static_cast<char>(file.seekg(offset).get() ^ 4);
    file.seekp(offset).put(changed).flush();
    CHECK(!cache.read("key"));
    REQUIRE(cache.write("key", code()));
    fs::resize_file(entry, place);
    CHECK(!cache.read("key"));
    REQUIRE(cache.write("key", code()));
  }
  CHECK(cache.read("key") == code());
}

TEST_CASE("what others could have written is not trusted, and nothing waits for it") {
  const Folder folder;
  const Cache cache(folder.path);
  REQUIRE(cache.write("key", code()));
  const fs::path entry = folder.files().at(0);
  if (chown(entry.c_str(), geteuid() + 1, -1) == 0) CHECK(!cache.read("key"));
  REQUIRE(cache.write("key", code()));
  fs::permissions(entry, fs::perms::others_write, fs::perm_options::add);
  CHECK(!cache.read("key"));
  fs::remove(entry);
  REQUIRE(mkfifo(entry.c_str(), S_IRWXU) == 0);
  CHECK(!cache.read("key"));
  fs::permissions(folder.path, fs::perms::all);
  CHECK(!cache.write("key", code()));
}

TEST_CASE("a folder that cannot be made, or a full disk, leaves nothing behind") {
  const Folder folder;
  CHECK(!Cache("/dev/null/kernels").write("key", code()));
  CHECK(!Cache({}).write("key", code()));
  CHECK(succeeds(start([&] {
    const rlimit few_bytes{50, 50};
    std::signal(SIGXFSZ, SIG_IGN);
    return setrlimit(RLIMIT_FSIZE, &few_bytes) == 0 && !Cache(folder.path).write("key", code());
  })));
  CHECK(folder.files().empty());
}

TEST_CASE("the least used entries make room, as do unfinished ones, but no other files") {
  const Folder folder;
  const Cache cache(folder.path, 300);
  std::ofstream(folder.path / "notes") << std::string(1000, 'x');
  std::ofstream(folder.path / "kernel-0123456789abcdef-killed") << std::string(100, 'x');
  REQUIRE((cache.write("a", code()) && cache.write("b", code())));
  for (const fs::path& file : folder.files())
    fs::last_write_time(
        file, fs::file_time_type::clock::now() - std::chrono::hours(file.string().ends_with("killed") ? 2 : 1));
  CHECK(cache.read("a"));
  REQUIRE(cache.write("c", code()));
  CHECK((cache.read("a") && !cache.read("b") && cache.read("c")));
  CHECK(folder.files().size() == 3);
  CHECK(fs::exists(folder.path / "notes"));
}

TEST_CASE("16 processes that start together always read a whole entry") {
  const Folder folder;
  const Cache cache(folder.path / "kernels");
  const std::string large(1 << 18, 'x');
  std::vector<pid_t> processes(16);
  for (pid_t& process : processes) {
    process = start([&] {
      bool holds = true;
      for (int i = 0; i < 10; ++i) holds &= cache.write("key", large) && cache.read("key") == large;
      return holds;
    });
  }
  for (const pid_t process : processes) CHECK(succeeds(process));
  CHECK(folder.files().size() == 1);
}
