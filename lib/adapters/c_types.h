#pragma once

// What the C entry points share: the handles, the status, and the refusal of an argument by name.

#include <cstring>
#include <initializer_list>
#include <string_view>

#include "adapters/c_structs.h"
#include "core/refuse.h"

struct posenc_sinusoid {
  posenc::Sinusoid value;
};

struct posenc_rotary {
  posenc::Rotary value;
  posenc_rotary_spec spec = {};  // points into value
};

struct posenc_bias {
  posenc::RelativeBias value;
};

struct posenc_rotate_plan {
  posenc::RotatePlan value;
};

namespace posenc::c {

inline posenc_status to_c(const Status& status) {
  posenc_status out;
  out.code = static_cast<int32_t>(status.code());
  out.message[0] = '\0';
  if (!status.ok()) std::memcpy(out.message, status.message(), std::strlen(status.message()) + 1);
  return out;
}

// Sets *handle to a new Handle that holds what was made, or passes on the failure.
template <class Handle, class Value>
Status hand_over(const Result<Value>& made, Handle** handle) {
  if (made.ok()) *handle = new Handle{made.value()};
  return made.status();
}

// `spec_size` is that of the caller's posenc_rotary_spec, who may copy the handle's.
Status create_rotary(const Result<RotarySpec>& spec, size_t spec_size, posenc_rotary** rotary);

// What is wrong with a pointer argument, or null.
template <class T>
const char* fault_of(const T* given) {
  if (given == nullptr) return "is a null pointer";
  if constexpr (requires { given->size; }) {
    if (given->size != sizeof(T)) return "has an unknown size; call its init function first, or use a newer posenc";
  }
  if constexpr (requires { given->threads; }) {
    if (const char* fault = fault_in(given->threads)) return fault;
  }
  if constexpr (requires { fault_in(*given); }) return fault_in(*given);
  return nullptr;
}

POSENC_COLD posenc_status refuse_argument(std::string_view name, const char* fault);

// Refuses the first argument with a fault. `names` is the arguments' names, with commas between.
POSENC_COLD posenc_status refuse_arguments(std::string_view names, std::initializer_list<const char*> faults);

template <class... T>
bool all_usable(const T*... given) {
  return ((fault_of(given) == nullptr) && ...);
}

template <class... T>
POSENC_COLD posenc_status explain(const char* names, const T*... given) {
  return refuse_arguments(names, {fault_of(given)...});
}

}  // namespace posenc::c

// Returns from a C entry point unless all of these pointers are usable.
#define POSENC_NEED(...) \
  if (!posenc::c::all_usable(__VA_ARGS__)) return posenc::c::explain(#__VA_ARGS__, __VA_ARGS__)
