#pragma once

#include <fstream>
#include <string>

namespace posenc::cli {

// As Linux reports it: "AMD EPYC, family 26", or the part number on Arm.
inline std::string cpu_name() {
  std::ifstream info("/proc/cpuinfo");
  std::string name = "unknown CPU";
  std::string family;
  for (std::string line; std::getline(info, line) && !line.empty();) {
    const std::string value = line.substr(std::min(line.find(':') + 2, line.size()));
    if (line.starts_with("model name")) name = value;
    if (line.starts_with("CPU part")) name = "Arm part " + value;
    if (line.starts_with("cpu family")) family = ", family " + value;
  }
  return name + family;
}

}  // namespace posenc::cli
