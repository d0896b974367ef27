#pragma once

// What the command asks of the operating system.

#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>

#ifdef _WIN32
#include <fcntl.h>
#include <io.h>
#else
#include <unistd.h>
#endif
#ifdef __APPLE__
#include <sys/sysctl.h>
#endif

namespace posenc::cli {

// Arguments and messages are UTF-8, whatever Windows' code page.
inline std::filesystem::path path_of(const std::string& text) { return std::u8string(text.begin(), text.end()); }

inline std::string utf8_of(const std::filesystem::path& path) {
  const std::u8string text = path.u8string();
  return {text.begin(), text.end()};
}

#ifdef _WIN32
inline std::FILE* open_bytes(const std::filesystem::path& path) { return _wfopen(path.c_str(), L"rb"); }
inline std::FILE* stdin_bytes() { return _setmode(_fileno(stdin), _O_BINARY) < 0 ? nullptr : stdin; }
inline bool stderr_is_terminal() { return _isatty(_fileno(stderr)) != 0; }
#else
inline std::FILE* open_bytes(const std::filesystem::path& path) { return std::fopen(path.c_str(), "rb"); }
inline std::FILE* stdin_bytes() { return stdin; }
inline bool stderr_is_terminal() { return isatty(STDERR_FILENO) != 0; }
#endif

// As the system reports it, such as "AMD EPYC, family 26".
inline std::string cpu_name() {
  std::string name = "unknown CPU";
#if defined(_WIN32)
  if (const char* identifier = std::getenv("PROCESSOR_IDENTIFIER")) name = identifier;
#elif defined(__APPLE__)
  char brand[128];
  if (size_t bytes = sizeof brand; sysctlbyname("machdep.cpu.brand_string", brand, &bytes, nullptr, 0) == 0)
    name = brand;
#else
  std::ifstream info("/proc/cpuinfo");
  std::string family;
  for (std::string line; std::getline(info, line) && !line.empty();) {
    const std::string value = line.substr(std::min(line.find(':') + 2, line.size()));
    if (line.starts_with("model name")) name = value;
    if (line.starts_with("CPU part")) name = "Arm part " + value;
    if (line.starts_with("cpu family")) family = ", family " + value;
  }
  name += family;
#endif
  return name;
}

}  // namespace posenc::cli
