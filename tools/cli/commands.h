#pragma once

// The commands of the posenc tool. Each returns its exit code, or throws a message for the user.

#include <stdexcept>
#include <string>

#include "posenc/config.h"
#include "posenc/posenc.h"

namespace posenc::cli {

struct VerifyRequest {
  int cases = 100;
  uint64_t seed = 0;
  bool json = false;
  bool exhaustive = false;
};
int verify(const VerifyRequest& request);

struct TableRequest {
  std::string preset = "transformer";
  int64_t dim = 512;
  double base = 10000;
  int64_t length = 256;
  int64_t start = 0;
  std::vector<int64_t> grid;
};
int print_table(const TableRequest& request);

struct InspectRequest {
  std::string path;  // a config.json or GGUF file, a directory that has a config.json, or - for the standard input
  std::optional<int64_t> layer;
  std::optional<int64_t> length;
  std::string family;
  bool json = false;
};
int inspect(const InspectRequest& request);
int list_families();

inline void check(const Status& status) {
  if (!status.ok()) throw std::runtime_error(status.message());
}

template <class T>
T checked(Result<T> result) {
  check(result.status());
  return std::move(result).value();
}

}  // namespace posenc::cli
