#pragma once

// One call from Python: the arrays that it borrows, the outputs that it makes, and who runs it.

#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>

#include <optional>

#include "posenc/posenc.h"

namespace posenc::python {

namespace nb = nanobind;

inline bool is_any(PyObject* /*object*/) { return true; }

// A NumPy array, a torch tensor, a Quantized, or a list. Where it stands for positions, also a number.
class Array : public nb::object {
  NB_OBJECT_DEFAULT(Array, object, "typing.Any", is_any)
};
using MaybeArray = std::optional<Array>;

// Bytes that hold ggml's blocks along their last dimension.
struct Quantized {
  Array bytes;
  DType type = DType::q8_0;
};

// Raises the library's message, as ValueError or MemoryError.
void check(const Status& status);

template <class T>
T checked(Result<T> result) {
  check(result.status());
  return std::move(result).value();
}

class Call {
 public:
  explicit Call(std::optional<int> threads = {}, bool heads_come_first = false)
      : threads_(threads), heads_come_first_(heads_come_first) {}
  Call(const Call&) = delete;
  ~Call();

  // Each view lasts as long as the call.
  View in(const char* name, const Array& array) { return borrow(name, array, false); }
  View in(const char* name, const MaybeArray& array) { return array ? in(name, *array) : View(); }
  Positions positions(const char* name, const Array& given);

  // If there is no `array`, it becomes a new one of this shape and type, from the library that `like` is from.
  MutableView out(const char* name, MaybeArray& array, const Array& like, const Dims& shape, DType type);
  // The same for an output whose type follows that of `in`, which is the view of `like`.
  MutableView out(const char* name, MaybeArray& array, const Array& like, const View& in, const Dims& shape);
  MutableView out(const char* name, MaybeArray& array, const Array& like, const View& in) {
    return out(name, array, like, in, {in.shape, in.rank});
  }

  // From the caller's order of dimensions to the verbs'.
  template <class V>
  V heads(const V& view) const {
    return heads_come_first_ ? heads_first(view) : view;
  }

  Threads threads() const;
  // For a verb that takes each element of `in` once.
  Threads threads_for(const View& in) const;

  // Raises the verb's refusal. A large one runs without the GIL.
  template <class Verb>
  void run(const Verb& verb) {
    if (bytes_ < kLargeBytes) return finish(verb());
    follow_torch_threads();
    finish([&] {
      const nb::gil_scoped_release released;
      return verb();
    }());
  }

 private:
  // A microsecond of work or more. Below it, the GIL would be handed over for longer than the call takes.
  static constexpr int64_t kLargeBytes = 64 << 10;
  static constexpr int kMostArrays = 16;  // embed has 12

  MutableView borrow(const char* name, nb::handle array, bool writes);
  MutableView from_buffer(const char* name, nb::handle array, bool writes);
  MutableView from_tensor(const char* name, nb::handle tensor, bool writes);
  MutableView borrow_new(const char* name, MaybeArray& array, const nb::object& made);
  static void follow_torch_threads();
  void finish(const Status& status);

  std::optional<int> threads_;
  bool heads_come_first_;
  int64_t bytes_ = 0;  // of all the arrays
  int buffer_count_ = 0;
  int capsule_count_ = 0;
  int written_count_ = 0;
  Py_buffer buffers_[kMostArrays];
  nb::object capsules_[kMostArrays];
  nb::handle written_[kMostArrays];  // tensors of the caller's
};

}  // namespace posenc::python
