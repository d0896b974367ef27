// Compiled as C++17, with no path to Highway or OpenMP.

#include <type_traits>

#include "posenc/c_api.h"
#include "posenc/config.h"
#include "posenc/ggml_metadata.h"
#include "posenc/gguf.h"
#include "posenc/posenc.h"
#include "posenc/reference.h"
#include "posenc/scheme.h"

static_assert(std::is_convertible_v<decltype(posenc::view(static_cast<float*>(nullptr), {1})), posenc::MutableView>);
static_assert(
    !std::is_convertible_v<decltype(posenc::view(static_cast<const float*>(nullptr), {1})), posenc::MutableView>);
static_assert(!std::is_convertible_v<decltype(posenc::view(static_cast<const void*>(nullptr), posenc::DType::f16, {1})),
                                     posenc::MutableView>);
static_assert(posenc::size_of(posenc::DType::bf16) == 2 && posenc::size_of(posenc::DType::i8) == 1 &&
              posenc::size_of(posenc::DType::i64) == 8);
