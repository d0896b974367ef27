#include "cli/model_file.h"

#include <cerrno>
#include <cstdio>
#include <memory>
#include <system_error>

#include "cli/system.h"

namespace posenc::cli {
namespace {

namespace fs = std::filesystem;

bool is_gguf(std::string_view bytes) { return bytes.starts_with("GGUF"); }

// Stops at once in a GGUF file, and otherwise just past the limit, so that the reader refuses a huge file.
std::string read_all(std::FILE* file, const std::string& name) {
  std::string text;
  while (file != nullptr && std::ferror(file) == 0) {
    if (std::feof(file) != 0 || text.size() > kMaxConfigBytes || is_gguf(text)) return text;
    char block[1 << 16];
    text.append(block, std::fread(block, 1, sizeof block, file));
  }
  const int cause = errno;
  throw std::system_error(cause, std::generic_category(), "cannot read " + name);
}

std::string read_all(const fs::path& path) {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(open_bytes(path), std::fclose);
  return read_all(file.get(), utf8_of(path));
}

// A download of GGUF files often has several models, and a config.json that gives only a model_type.
fs::path config_in(const fs::path& directory) {
  std::error_code unknown;
  fs::path config = directory / "config.json";
  for (const fs::directory_entry& entry : fs::directory_iterator(directory, unknown)) {
    if (entry.path().extension() != ".gguf") continue;
    if (!fs::exists(config, unknown))
      throw std::runtime_error("the directory has no config.json; name a GGUF file in it, such as " +
                               utf8_of(entry.path()));
    std::fputs("posenc: reading the directory's config.json; to read one of its GGUF files, name that\n", stderr);
    break;
  }
  return config;
}

// Only a schedule that depends on the length makes a length necessary.
Result<PositionalScheme> read_config(std::string_view text, ConfigOptions options) {
  Result<PositionalScheme> read = parse_positional_scheme(text, options);
  if (options.length || read.status().code() != StatusCode::invalid_argument) return read;
  options.length = 1;
  Result<PositionalScheme> at_start = parse_positional_scheme(text, options);
  if (!at_start.ok()) return at_start;
  PositionalScheme scheme = at_start.value();
  scheme.notes.emplace_back("the schedule depends on the sequence's length; this is for a short one, so give --length");
  return scheme;
}

[[maybe_unused]] Result<PositionalScheme> scheme_of(const Result<std::vector<LayerGroup>>& groups) {
  PositionalScheme scheme{.left_out = {"all but the rotary encodings, as in any GGUF file"}};
  if (groups.status().code() == StatusCode::no_rotary) {
    scheme.notes.emplace_back(groups.status().message());
    return scheme;
  }
  if (!groups.ok()) return groups.status();
  Stack& stack = scheme.stacks.emplace_back();
  for (const LayerGroup& group : groups.value()) {
    stack.groups.push_back({.layers = group.layers, .rotary = group.spec});
    scheme.notes.insert(scheme.notes.end(), group.notes.begin(), group.notes.end());
  }
  return scheme;
}

}  // namespace

Result<PositionalScheme> read_model(fs::path path, const ConfigOptions& options) {
  if (std::error_code unknown; path != "-" && fs::is_directory(path, unknown)) path = config_in(path);
  const std::string name = path == "-" ? "the standard input" : utf8_of(path);
  const std::string text = path == "-" ? read_all(stdin_bytes(), name) : read_all(path);
  if (is_gguf(text)) {
#ifdef POSENC_TOOL_GGUF
    return scheme_of(read_gguf_file(path == "-" ? "/dev/stdin" : path, options));
#else
    throw std::runtime_error(name +
                             " is a GGUF file, and this posenc was built without ggml, which parses those. Build it "
                             "with -DPOSENC_GGML=ON -DPOSENC_TOOL_GGUF=ON, or inspect the model's config.json");
#endif
  }
  if (text.starts_with("version https://git-lfs"))
    throw std::runtime_error(name + " is a Git LFS pointer, not the file itself; fetch that with git lfs pull");
  if (path.extension() == ".gguf" && !text.starts_with('{')) {
    throw std::runtime_error(name + (text.empty() ? " is empty" : " does not start with the bytes GGUF") +
                             ": its download failed, or it is in another format");
  }
  return read_config(text, options);
}

}  // namespace posenc::cli
