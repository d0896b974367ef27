#include <gguf.h>

#include <cstdio>
#include <cstdlib>
#include <memory>
#include <regex>

#include "cli/commands.h"
#include "cli/model_file.h"
#include "cli/system.h"
#include "posenc/ggml_metadata.h"

namespace posenc::cli {
namespace {

namespace fs = std::filesystem;
using Context = std::unique_ptr<gguf_context, decltype(&gguf_free)>;

// ggml says why it fails only in its log, where the first error is the cause.
void keep_first_error(ggml_log_level level, const char* text, void* kept) {
  std::string& error = *static_cast<std::string*>(kept);
  if (level != GGML_LOG_LEVEL_ERROR || !error.empty()) return;
  error = std::regex_replace(std::string(text).substr(0, 300), std::regex("^gguf_\\w+: |\n$"), "");
}

// Some damage, such as an empty key, fails one of ggml's assertions.
void exit_on_assertion(const char* text) {
  std::fprintf(stderr, "posenc: ggml cannot parse the file, which is damaged: %s\n", text);
  std::_Exit(1);
}

Context parse(const fs::path& path) {
  if (!fs::exists(path)) throw std::runtime_error(utf8_of(path) + ", a part of this split model, is missing");
  if (!fs::is_regular_file(path)) throw std::runtime_error("ggml cannot read GGUF from a pipe; give the file's path");
  std::string error;
  ggml_log_set(keep_first_error, &error);
  ggml_set_abort_callback(exit_on_assertion);
  Context context(gguf_init_from_file(utf8_of(path).c_str(), {.no_alloc = true, .ctx = nullptr}), gguf_free);
  ggml_log_set(nullptr, nullptr);
  if (context != nullptr) return context;
  throw std::runtime_error(utf8_of(path) +
                           " is cut short, damaged, or of a kind that this ggml does not know: " + error);
}

// All the parts of a model whose file is NAME-00002-of-00005.gguf, or else the one path.
std::vector<fs::path> parts_of(const fs::path& path) {
  const std::string name = utf8_of(path.filename());
  std::smatch match;
  if (!std::regex_match(name, match, std::regex(R"((.*-)\d{5}(-of-(\d{5})\.gguf))"))) return {path};
  std::vector<fs::path> parts;
  for (int part = 1; part <= std::stoi(match[3]); ++part) {
    const std::string digits = std::to_string(part);
    parts.push_back(path.parent_path() /
                    path_of(match.str(1).append(5 - digits.size(), '0').append(digits + match.str(2))));
  }
  return parts;
}

}  // namespace

Result<std::vector<LayerGroup>> read_gguf_file(const fs::path& path, const ConfigOptions& options) {
  const Context given = parse(path);
  const bool is_split = gguf_find_key(given.get(), "split.count") >= 0;
  std::vector<Context> others;
  std::vector<ggml::GgufFile> files;
  int64_t tensors = 0;
  for (const fs::path& part : is_split ? parts_of(path) : std::vector{path}) {
    files.push_back({part == path ? given.get() : others.emplace_back(parse(part)).get(), utf8_of(part)});
    tensors += gguf_get_n_tensors(files.back().context);
  }
  const Result<GgufMetadata> metadata = ggml::metadata_of(files);
  if (is_split && metadata.status().code() == StatusCode::invalid_argument) {
    throw std::runtime_error(std::string("the parts of a split model must lie together, named as in "
                                         "NAME-00001-of-00003.gguf: ") +
                             metadata.status().message());
  }
  Result<std::vector<LayerGroup>> groups = read_gguf_layers(checked(metadata), options);
  if (groups.ok() && tensors == 0)
    std::fputs("posenc: the file has no tensors, so any frequency factors of its model are left out\n", stderr);
  return groups;
}

}  // namespace posenc::cli
