#include "bindings/call.h"

#include <nanobind/ndarray.h>

#include <algorithm>
#include <string>

#ifdef __linux__
#include <sys/mman.h>
#endif
#ifdef _OPENMP
#include <omp.h>
#endif

namespace posenc::python {
namespace {

using namespace nb::literals;

[[noreturn]] void refuse(const char* name, const std::string& fault) {
  throw nb::value_error((name + (" " + fault)).c_str());
}

std::string text_of(nb::handle object) { return nb::str(object).c_str(); }

// What is used of torch. This module never imports it, and never lets go of these.
struct Torch {
  nb::handle module;
  nb::handle tensor_type;
  nb::handle to_dlpack;  // several times as fast as a tensor's __dlpack__, and it takes parameters too
  nb::handle empty_like;
  nb::handle get_num_threads;
  nb::handle increment_version;
  nb::handle requires_grad;  // these two are names of attributes
  nb::handle is_cpu;
};

// Null until the program has imported it.
const Torch* torch() {
  static Torch found;
  if (found.module) return &found;
  static const nb::handle kName = nb::str("torch").release();
  const nb::handle module = PyDict_GetItem(PyImport_GetModuleDict(), kName.ptr());
  if (!module || !nb::hasattr(module, "autograd") || !nb::hasattr(module, "to_dlpack")) return nullptr;
  const auto kept = [](nb::object object) { return object.release(); };
  found = {.module = module.inc_ref(),
           .tensor_type = kept(module.attr("Tensor")),
           .to_dlpack = kept(module.attr("to_dlpack")),
           .empty_like = kept(module.attr("empty_like")),
           .get_num_threads = kept(module.attr("get_num_threads")),
           .increment_version = kept(module.attr("autograd").attr("graph").attr("increment_version")),
           .requires_grad = kept(nb::steal(PyUnicode_InternFromString("requires_grad"))),
           .is_cpu = kept(nb::steal(PyUnicode_InternFromString("is_cpu")))};
  return &found;
}

bool is_tensor(nb::handle object) {
  const Torch* imported = torch();
  return imported != nullptr &&
         PyType_IsSubtype(Py_TYPE(object.ptr()), reinterpret_cast<PyTypeObject*>(imported->tensor_type.ptr())) != 0;
}

int torch_threads() { return nb::cast<int>(torch()->get_num_threads()); }

nb::handle numpy() {
  static nb::handle module;  // not initialized here: an import lets another thread in
  if (!module) module = nb::module_::import_("numpy").release();
  return module;
}

struct TypeNames {
  DType type;
  nb::dlpack::dtype_code code;
  const char* name;  // in NumPy and in torch
};

constexpr TypeNames kTypes[] = {
    {DType::f32, nb::dlpack::dtype_code::Float, "float32"},    {DType::f16, nb::dlpack::dtype_code::Float, "float16"},
    {DType::bf16, nb::dlpack::dtype_code::Bfloat, "bfloat16"}, {DType::f64, nb::dlpack::dtype_code::Float, "float64"},
    {DType::i8, nb::dlpack::dtype_code::Int, "int8"},          {DType::i32, nb::dlpack::dtype_code::Int, "int32"},
    {DType::i64, nb::dlpack::dtype_code::Int, "int64"}};

// Looking up the function and the type by name would take as long as all the rest of a small call.
nb::object new_numpy_array(const nb::list& sizes, DType type) {
  static nb::handle empty;
  static nb::handle dtypes[std::size(kTypes)];
  nb::handle& dtype = dtypes[static_cast<int>(type)];
  if (!empty) empty = nb::object(numpy().attr("empty")).release();
  if (!dtype) dtype = numpy().attr("dtype")(kTypes[static_cast<int>(type)].name).release();
  return empty(sizes, dtype);
}

DType type_of(const char* name, nb::handle array, std::optional<nb::dlpack::dtype_code> code, int64_t bytes) {
  for (const TypeNames& each : kTypes) {
    if (each.code == code && size_of(each.type) == bytes) return each.type;
  }
  refuse(name, "has the type " + text_of(nb::getattr(array, "dtype", array.type())) +
                   "; posenc takes floats, bfloat16, int8, int32 and int64, in this machine's byte order");
}

// Of a format of the struct module.
std::optional<nb::dlpack::dtype_code> code_of(std::string_view format) {
  if (format.starts_with('@') || format.starts_with('=')) format.remove_prefix(1);
  if (format.size() != 1) return std::nullopt;
  if (std::string_view("efd").find(format[0]) != std::string_view::npos) return nb::dlpack::dtype_code::Float;
  if (std::string_view("bilq").find(format[0]) != std::string_view::npos) return nb::dlpack::dtype_code::Int;
  return std::nullopt;
}

void check_rank(const char* name, int rank) {
  if (rank < 1 || rank > kMaxRank) refuse(name, "has " + std::to_string(rank) + " dimensions; it must have 1 to 4");
}

double bytes_of(const View& view) {
  auto bytes = static_cast<double>(size_of(view.type));
  for (int d = 0; d < view.rank; ++d) bytes *= static_cast<double>(view.shape[d]);
  return bytes;
}

// The first touch of a large array's small pages takes several times as long as a verb. NumPy does this for its own
// arrays, from the same size on; torch does not.
void ask_for_huge_pages([[maybe_unused]] const View& dense) {
#ifdef MADV_HUGEPAGE
  constexpr uintptr_t kHugePage = 2 << 20;
  const auto bytes = static_cast<uintptr_t>(bytes_of(dense));
  if (bytes < 2 * kHugePage) return;
  const uintptr_t skipped = -reinterpret_cast<uintptr_t>(dense.data) % kHugePage;
  madvise(static_cast<char*>(const_cast<void*>(dense.data)) + skipped, (bytes - skipped) & -kHugePage, MADV_HUGEPAGE);
#endif
}

// The same memory, counted in values.
MutableView in_blocks(const char* name, MutableView bytes, DType type) {
  if (bytes.type != DType::i8 || block_size(type) == 1) refuse(name, "must hold int8 bytes, and be q8_0 or q4_0");
  for (int d = 0; d < bytes.rank; ++d) {
    int64_t& count = d + 1 == bytes.rank ? bytes.shape[d] : bytes.strides[d];
    if (count % size_of(type) != 0)
      refuse(name, "must have rows of whole blocks, of " + std::to_string(size_of(type)) + " bytes each");
    count = count / size_of(type) * block_size(type);
  }
  bytes.type = type;
  return bytes;
}

}  // namespace

void check(const Status& status) {
  if (status.code() == StatusCode::out_of_memory) throw std::bad_alloc();
  if (!status.ok()) throw nb::value_error(status.message());
}

Call::~Call() {
  for (int i = 0; i < buffer_count_; ++i) PyBuffer_Release(&buffers_[i]);
}

MutableView Call::from_buffer(const char* name, nb::handle array, bool writes) {
  Py_buffer& buffer = buffers_[buffer_count_];
  if (PyObject_GetBuffer(array.ptr(), &buffer, PyBUF_RECORDS_RO) != 0) throw nb::python_error();
  ++buffer_count_;
  if (writes && buffer.readonly != 0) refuse(name, "is read-only");
  const DType type = type_of(name, array, code_of(buffer.format), buffer.itemsize);
  check_rank(name, buffer.ndim);
  int64_t shape[kMaxRank];
  int64_t strides[kMaxRank];
  for (int d = 0; d < buffer.ndim; ++d) {
    if (buffer.strides[d] % buffer.itemsize != 0) refuse(name, "has a stride that is no multiple of its element");
    shape[d] = buffer.shape[d];
    strides[d] = buffer.strides[d] / buffer.itemsize;
  }
  return {buffer.buf, type, {shape, buffer.ndim}, {strides, buffer.ndim}};
}

MutableView Call::from_tensor(const char* name, nb::handle tensor, bool writes) {
  if (tensor.attr(torch()->requires_grad).is(Py_True) && torch()->module.attr("is_grad_enabled")().is(Py_True))
    refuse(name, "requires a gradient, and this call gives none; detach it, or use torch.no_grad()");
  if (!tensor.attr(torch()->is_cpu).is(Py_True))
    refuse(name, "is on the device " + text_of(tensor.attr("device")) + "; posenc runs on the CPU");
  const nb::object& capsule = capsules_[capsule_count_++] = torch()->to_dlpack(tensor);
  const auto* facts = static_cast<const nb::dlpack::dltensor*>(PyCapsule_GetPointer(capsule.ptr(), "dltensor"));
  if (facts == nullptr) throw nb::python_error();
  const DType type =
      type_of(name, tensor, static_cast<nb::dlpack::dtype_code>(facts->dtype.code), facts->dtype.bits / 8);
  check_rank(name, facts->ndim);
  if (writes) written_[written_count_++] = tensor;
  return {static_cast<char*>(facts->data) + facts->byte_offset,
          type,
          {facts->shape, facts->ndim},
          {facts->strides, facts->ndim}};
}

MutableView Call::borrow(const char* name, nb::handle array, bool writes) {
  MutableView view;
  if (PyObject_CheckBuffer(array.ptr()) != 0) {
    view = from_buffer(name, array, writes);
  } else if (is_tensor(array)) {
    view = from_tensor(name, array, writes);
  } else if (const Quantized* blocks = nullptr; nb::try_cast(array, blocks) && blocks != nullptr) {
    if (nb::isinstance<Quantized>(blocks->bytes)) refuse(name, "is quantized twice");
    return in_blocks(name, borrow(name, blocks->bytes, writes), blocks->type);
  } else if (!writes && PySequence_Check(array.ptr()) != 0) {
    view = from_buffer(name, numpy().attr("asarray")(array), false);  // the buffer keeps it
  } else {
    throw nb::type_error(
        (name + (" is a " + text_of(array.type().attr("__name__"))) + "; it must be an array or a tensor").c_str());
  }
  if (reinterpret_cast<uintptr_t>(view.data) % size_of(view.type) != 0)
    refuse(name, "is not aligned for its type, as happens to weights that are mapped from a file; clone it once");
  if (view.shape[view.rank - 1] <= 1) view.strides[view.rank - 1] = 1;  // both libraries leave any number there
  bytes_ += static_cast<int64_t>(std::min(bytes_of(view), double{kLargeBytes}));
  return view;
}

Positions Call::positions(const char* name, const Array& given) {
  if (PyFloat_Check(given.ptr())) return Positions::starting_at(PyFloat_AS_DOUBLE(given.ptr()));
  // NumPy's integers are buffers too, but are no sequences.
  if (PyIndex_Check(given.ptr()) != 0 && PySequence_Check(given.ptr()) == 0 && !is_tensor(given)) {
    const Py_ssize_t first = PyNumber_AsSsize_t(given.ptr(), PyExc_ValueError);
    if (PyErr_Occurred() != nullptr) throw nb::python_error();
    return Positions::starting_at(first);
  }
  const View values = in(name, given);
  return values.rank == 3 ? Positions::axes(values) : Positions::of(values);
}

MutableView Call::out(const char* name, MaybeArray& array, const Array& like, const Dims& shape, DType type) {
  if (array) return borrow(name, *array, true);
  // Neither NumPy nor torch has a type for blocks.
  if (block_size(type) != 1) throw nb::value_error(("with quantized rows, give `" + std::string(name) + "`").c_str());
  nb::list sizes;
  for (int d = 0; d < shape.rank; ++d) sizes.append(shape.values[d]);
  const char* type_name = kTypes[static_cast<int>(type)].name;
  const Quantized* blocks = nullptr;
  const nb::handle model = nb::try_cast(like, blocks) && blocks != nullptr ? blocks->bytes : like;
  return borrow_new(name, array,
                    is_tensor(model) ? model.attr("new_empty")(sizes, "dtype"_a = torch()->module.attr(type_name))
                                     : new_numpy_array(sizes, type));
}

MutableView Call::out(const char* name, MaybeArray& array, const Array& like, const View& in, const Dims& shape) {
  const DType type = in.type == DType::f16 || in.type == DType::bf16 ? in.type : DType::f32;
  const bool is_twin =
      type == in.type && shape.rank == in.rank && std::equal(in.shape, in.shape + in.rank, shape.values);
  // A tensor's twin is quicker to make, and has its order in memory, as the result of any op of torch's does.
  if (!array && is_twin && is_tensor(like)) return borrow_new(name, array, torch()->empty_like(like));
  return out(name, array, like, shape, type);
}

MutableView Call::borrow_new(const char* name, MaybeArray& array, const nb::object& made) {
  array = nb::borrow<Array>(made);
  const MutableView view = borrow(name, made, false);  // nothing has seen its version
  ask_for_huge_pages(view);
  return view;
}

Threads Call::threads() const {
  if (!threads_) return {};
  return *threads_ == 1 ? Threads::serial() : Threads::openmp(*threads_);
}

// Among torch's ops its threads are awake, so they repay far less work than the library's default allows for.
Threads Call::threads_for(const View& in) const {
  constexpr double kLeastBytes = 256 << 10;
  if (threads_ || bytes_of(in) < kLeastBytes || torch() == nullptr) return threads();
  return Threads::openmp(torch_threads());
}

// torch may have an OpenMP runtime of its own.
void Call::follow_torch_threads() {
#ifdef _OPENMP
  if (torch() != nullptr) omp_set_num_threads(torch_threads());
#endif
}

// Autograd tells by a tensor's version that a value which it saved has been overwritten.
void Call::finish(const Status& status) {
  check(status);
  for (int i = 0; i < written_count_; ++i) torch()->increment_version(written_[i]);
}

}  // namespace posenc::python
