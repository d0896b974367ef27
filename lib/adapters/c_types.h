#pragma once

#include <cstring>
#include <initializer_list>
#include <string_view>

#include "posenc/c_api.h"
#include "posenc/posenc.h"

struct posenc_sinusoid {
  posenc::Sinusoid value;
};

struct posenc_rotary {
  posenc::Rotary value;
  posenc_rotary_spec spec;  // points into value
};

namespace posenc::c {

inline posenc_status to_c(const Status& status) {
  posenc_status out;
  out.code = static_cast<int32_t>(status.code());
  out.message[0] = '\0';
  if (!status.ok()) std::memcpy(out.message, status.message(), std::strlen(status.message()) + 1);
  return out;
}

[[gnu::cold]] posenc_status refuse_argument(std::string_view name, const char* fault);

// Makes a handle, or passes on the failure.
posenc_status create_rotary(const Result<RotarySpec>& spec, posenc_rotary** rotary);

// What is wrong with a pointer argument, or null.
template <class T>
const char* fault_of(const T* given) {
  if (given == nullptr) return "is a null pointer";
  if constexpr (requires { given->size; }) {
    if (given->size != sizeof(T)) return "has an unknown size; call its init function first";
  }
  if constexpr (requires { given->kind; }) {
    if (static_cast<uint32_t>(given->kind) > POSENC_POSITIONS_AXES) return "has an unknown kind";
  }
  if constexpr (requires { given->threads; }) {
    if (static_cast<uint32_t>(given->threads.kind) > POSENC_THREADS_PART) return "has an unknown threads.kind";
  }
  return nullptr;
}

// Refuses the first argument with a fault. `names` is the arguments' names, with commas between.
[[gnu::cold]] posenc_status refuse_arguments(std::string_view names, std::initializer_list<const char*> faults);

template <class... T>
bool all_usable(const T*... given) {
  return ((fault_of(given) == nullptr) && ...);
}

template <class... T>
[[gnu::cold]] posenc_status explain(const char* names, const T*... given) {
  return refuse_arguments(names, {fault_of(given)...});
}

}  // namespace posenc::c

// Returns from a C entry point unless all of these pointers are usable.
#define POSENC_NEED(...) \
  if (!posenc::c::all_usable(__VA_ARGS__)) return posenc::c::explain(#__VA_ARGS__, __VA_ARGS__)
