#include "compiler.hpp"

#include <cuda_runtime_api.h>
#include <dlfcn.h>
#include <nvrtc.h>
#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <cstring>
#include <memory>

#include "cache.hpp"
#include "headers.hpp"

namespace tilegemm::detail {

namespace {

// NVRTC is loaded only when a kernel is needed, so that a program without it still starts and is told why.
class Nvrtc {
 public:
  static const Nvrtc& get() {
    static const auto* const nvrtc = new Nvrtc;
    return *nvrtc;
  }

  Status status;
  std::string identity;  // of it and of the headers
  decltype(&nvrtcCreateProgram) create = nullptr;
  decltype(&nvrtcDestroyProgram) destroy = nullptr;
  decltype(&nvrtcCompileProgram) compile = nullptr;
  decltype(&nvrtcGetErrorString) name_of = nullptr;
  decltype(&nvrtcGetProgramLogSize) log_size = nullptr;
  decltype(&nvrtcGetProgramLog) log = nullptr;
  decltype(&nvrtcGetCUBINSize) code_size = nullptr;
  decltype(&nvrtcGetCUBIN) code = nullptr;

 private:
  Nvrtc() {
    const char* const chosen = secure_getenv("TILEGEMM_NVRTC");
    const std::string name =
        chosen != nullptr && *chosen != 0 ? chosen : "libnvrtc.so." + std::to_string(CUDART_VERSION / 1000);
    library_ = dlopen(name.c_str(), RTLD_LAZY | RTLD_LOCAL);
    decltype(&nvrtcVersion) version = nullptr;
    const bool is_found = library_ != nullptr && find(version, "nvrtcVersion") && find(create, "nvrtcCreateProgram") &&
                          find(destroy, "nvrtcDestroyProgram") && find(compile, "nvrtcCompileProgram") &&
                          find(name_of, "nvrtcGetErrorString") && find(log_size, "nvrtcGetProgramLogSize") &&
                          find(log, "nvrtcGetProgramLog") && find(code_size, "nvrtcGetCUBINSize") &&
                          find(code, "nvrtcGetCUBIN");
    if (!is_found) {
      status = TILEGEMM_REFUSAL(compile_error,
                                "NVRTC cannot be loaded; install it, or set TILEGEMM_NVRTC to its path: %s", dlerror());
      return;
    }
    int major = 0;
    int minor = 0;
    version(&major, &minor);
    // The file's size stands for the patch level, which NVRTC does not tell.
    Dl_info file = {};
    dladdr(reinterpret_cast<void*>(version), &file);
    std::error_code ignored;
    size_t headers = 0;
    for (const Header& header : embedded_headers()) headers = headers * 31 + std::hash<std::string_view>{}(header.text);
    identity = "NVRTC " + std::to_string(major) + "." + std::to_string(minor) + " of " +
               std::to_string(std::filesystem::file_size(file.dli_fname, ignored)) + " bytes, headers " +
               std::to_string(headers);
  }

  template <class Function>
  bool find(Function& function, const char* name) {
    function = reinterpret_cast<Function>(dlsym(library_, name));
    return function != nullptr;
  }

  void* library_ = nullptr;
};

std::string log_of(const Nvrtc& nvrtc, nvrtcProgram program) {
  size_t size = 1;
  nvrtc.log_size(program, &size);
  std::string log(size, 0);
  nvrtc.log(program, log.data());
  log.resize(std::strlen(log.c_str()));
  return log;
}

// A status has room for one error, so all of the log goes to stderr.
Status failure_of(const Nvrtc& nvrtc, const std::string& log, nvrtcResult result) {
  std::fputs(log.c_str(), stderr);
  const size_t error = log.find("error");
  const size_t start = error == std::string::npos ? 0 : log.rfind('\n', error) + 1;
  return TILEGEMM_REFUSAL(compile_error, "a kernel did not compile (%s): %s", nvrtc.name_of(result),
                          log.substr(start, log.find('\n', start) - start).c_str());
}

Status run_nvrtc(const Nvrtc& nvrtc, const SourceText& source, const std::vector<std::string>& options,
                 std::string& code, std::string& log) {
  std::vector<const char*> words(options.size());
  std::ranges::transform(options, words.begin(), [](const std::string& option) { return option.c_str(); });
  std::vector<std::string> link_names(source.links.size());
  std::vector<const char*> names;
  std::vector<const char*> texts;
  const auto add = [&](const Header& header) {
    names.push_back(header.name);
    texts.push_back(header.text);
  };
  for (const Header& header : embedded_headers()) add(header);
  for (size_t i = 0; i < source.links.size(); ++i)
    add({(link_names[i] = link_file_name(i)).c_str(), source.links[i].c_str()});

  nvrtcProgram program = nullptr;
  nvrtcResult result =
      nvrtc.create(&program, source.main.c_str(), "kernel", static_cast<int>(names.size()), texts.data(), names.data());
  const std::unique_ptr<nvrtcProgram, decltype(nvrtc.destroy)> owner(&program, nvrtc.destroy);
  size_t size = 0;
  if (result == NVRTC_SUCCESS) result = nvrtc.compile(program, static_cast<int>(words.size()), words.data());
  if (result == NVRTC_SUCCESS) result = nvrtc.code_size(program, &size);
  code.resize(size);
  if (result == NVRTC_SUCCESS) result = nvrtc.code(program, code.data());
  log = log_of(nvrtc, program);
  return result == NVRTC_SUCCESS ? Status{} : failure_of(nvrtc, log, result);
}

// Without the last, a file in the working directory could stand in for a header.
std::vector<std::string> options_for(Target target) {
  return {"-std=c++20", "-default-device", "-arch=sm_" + std::to_string(target.sm) + (target.hopper_only ? "a" : ""),
          "-minimal", "-no-source-include"};
}

}  // namespace

Status compile(const SourceText& source, Target target, std::string& code) {
  const Nvrtc& nvrtc = Nvrtc::get();
  TILEGEMM_TRY(nvrtc.status);
  const std::vector<std::string> options = options_for(target);
  std::string key = nvrtc.identity;
  for (const std::string& option : options) key.append(" ").append(option);
  key += "\n" + source.main;
  for (const std::string& link : source.links) key += "\n" + std::to_string(link.size()) + "\n" + link;

  const Cache cache = Cache::of_user();
  if (std::optional<std::string> kept = cache.read(key)) {
    code = std::move(*kept);
    return {};
  }
  static std::atomic_flag has_announced;
  if (!has_announced.test_and_set())
    std::fprintf(stderr, "tilegemm: compiling kernels, which takes a few seconds for each new kind of product\n");
  std::string log;
  TILEGEMM_TRY(run_nvrtc(nvrtc, source, options, code, log));
  static std::atomic_flag has_warned;
  if (!cache.write(key, code) && !has_warned.test_and_set()) {
    std::fprintf(stderr,
                 "tilegemm: kernels stay in memory, since the cache \"%s\" cannot be written or is not private; set "
                 "TILEGEMM_CACHE\n",
                 cache.folder().c_str());
  }
  return {};
}

Status diagnose(const SourceText& source, Target target, std::string& log) {
  TILEGEMM_TRY(Nvrtc::get().status);
  std::vector<std::string> options = options_for(target);
  options.emplace_back("-Xptxas=--warn-on-spills");
  std::string code;
  return run_nvrtc(Nvrtc::get(), source, options, code, log);
}

}  // namespace tilegemm::detail
