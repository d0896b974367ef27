#include "posenc/ggml_metadata.h"

#include <gguf.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <stdexcept>

#include "core/refuse.h"

namespace posenc::ggml {
namespace {

using detail::refuse;

// No model has this many layers or pairs. A longer array is cut here, and is still too long for the reader.
constexpr size_t kMaxValues = kMaxChannels;

template <class Number>
std::vector<double> widened(const void* data, size_t count) {
  const auto* first = static_cast<const Number*>(data);
  return std::vector<double>(first, first + count);
}

std::vector<double> numbers_of(gguf_type type, const void* data, size_t count) {
  switch (type) {
    case GGUF_TYPE_BOOL:
    case GGUF_TYPE_UINT8: return widened<uint8_t>(data, count);
    case GGUF_TYPE_INT8: return widened<int8_t>(data, count);
    case GGUF_TYPE_UINT16: return widened<uint16_t>(data, count);
    case GGUF_TYPE_INT16: return widened<int16_t>(data, count);
    case GGUF_TYPE_UINT32: return widened<uint32_t>(data, count);
    case GGUF_TYPE_INT32: return widened<int32_t>(data, count);
    case GGUF_TYPE_UINT64: return widened<uint64_t>(data, count);
    case GGUF_TYPE_INT64: return widened<int64_t>(data, count);
    case GGUF_TYPE_FLOAT32: return widened<float>(data, count);
    case GGUF_TYPE_FLOAT64: return widened<double>(data, count);
    default: return std::vector<double>(count, NAN);  // a type from a later ggml
  }
}

void copy_keys(const gguf_context* context, GgufMetadata& metadata) {
  for (int64_t id = 0; id < gguf_get_n_kv(context); ++id) {
    const std::string key = gguf_get_key(context, id);
    const gguf_type type = gguf_get_kv_type(context, id);
    if (key.starts_with("tokenizer.")) continue;
    if (type == GGUF_TYPE_STRING) {
      metadata.strings[key] = gguf_get_val_str(context, id);
    } else if (type != GGUF_TYPE_ARRAY) {
      metadata.numbers[key] = numbers_of(type, gguf_get_val_data(context, id), 1)[0];
    } else if (const gguf_type item = gguf_get_arr_type(context, id); item == GGUF_TYPE_STRING) {
      metadata.arrays[key] = {};  // the key stays, so that the reader can refuse it
    } else {
      metadata.arrays[key] =
          numbers_of(item, gguf_get_arr_data(context, id), std::min(gguf_get_arr_n(context, id), kMaxValues));
    }
  }
}

double number_or(const gguf_context* context, const char* key, double absent) {
  const int64_t id = gguf_find_key(context, key);
  if (id < 0) return absent;
  const gguf_type type = gguf_get_kv_type(context, id);
  if (type == GGUF_TYPE_STRING || type == GGUF_TYPE_ARRAY) return NAN;
  return numbers_of(type, gguf_get_val_data(context, id), 1)[0];
}

// A frequency tensor may be in any part, so with one part left out the result could be wrong and look right.
bool check_parts(Status& status, const std::vector<GgufFile>& files) {
  if (files.empty()) return refuse(status, StatusCode::invalid_argument, "files is empty");
  for (size_t i = 0; i < files.size(); ++i) {
    if (files[i].context == nullptr)
      return refuse(status, StatusCode::invalid_argument, "files[%zu].context is null", i);
    const double count = std::max(number_or(files[i].context, "split.count", 1), 1.0);  // merged files say 0
    const double place = number_or(files[i].context, "split.no", 0);
    if (count != static_cast<double>(files.size()) || place != static_cast<double>(i)) {
      return refuse(status, StatusCode::invalid_argument,
                    "file %zu of the %zu given is part %g of %g (split.no, split.count); give every part, in order",
                    i + 1, files.size(), place + 1, count);
    }
  }
  return true;
}

// ggml takes a path as UTF-8 on every system. Windows would read a plain string in its own code page.
std::ifstream open_utf8(const std::string& path) try {
  const std::filesystem::path native = std::u8string(path.begin(), path.end());
  std::ifstream file(native, std::ios::binary);
  return file;
} catch (const std::runtime_error&) {  // on Windows, for bytes that are not UTF-8
  return {};
}

// Leaves `values` alone if this file has no such tensor.
bool read_tensor(Status& status, const GgufFile& file, const char* name, std::vector<float>& values) {
  const int64_t id = gguf_find_tensor(file.context, name);
  if (id < 0) return true;
  const size_t bytes = gguf_get_tensor_size(file.context, id);
  if (!values.empty()) return refuse(status, StatusCode::bad_config, "%s is in two parts of the model", name);
  if (gguf_get_tensor_type(file.context, id) != GGML_TYPE_F32 || bytes == 0 || bytes > kMaxValues * sizeof(float))
    return refuse(status, StatusCode::bad_config, "%s must have from 1 to %zu values of type F32", name, kMaxValues);
  std::ifstream stream = open_utf8(file.path);
  if (!stream.is_open())
    return refuse(status, StatusCode::invalid_argument, "%s: cannot open %s", name, file.path.c_str());
  values.resize(bytes / sizeof(float));
  stream.seekg(
      static_cast<std::streamoff>(gguf_get_data_offset(file.context) + gguf_get_tensor_offset(file.context, id)));
  return stream.read(reinterpret_cast<char*>(values.data()), static_cast<std::streamsize>(bytes)) ||
         refuse(status, StatusCode::bad_config, "the file is cut short before the end of %s: %s", name,
                file.path.c_str());
}

}  // namespace

Result<GgufMetadata> metadata_of(const std::vector<GgufFile>& files) {
  return detail::or_out_of_memory([&]() -> Result<GgufMetadata> {
    Status status;
    if (!check_parts(status, files)) return status;
    GgufMetadata metadata;
    copy_keys(files[0].context, metadata);
    for (const GgufFile& file : files) {
      if (!read_tensor(status, file, "rope_freqs.weight", metadata.rope_freqs) ||
          !read_tensor(status, file, "rope_factors_long.weight", metadata.rope_factors_long) ||
          !read_tensor(status, file, "rope_factors_short.weight", metadata.rope_factors_short)) {
        return status;
      }
    }
    return metadata;
  });
}

}  // namespace posenc::ggml
