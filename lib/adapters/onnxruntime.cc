// A custom-op library that takes over RotaryEmbedding nodes, of opset 23 and of com.microsoft.

#define ORT_API_MANUAL_INIT
#include <onnxruntime_cxx_api.h>

#include <algorithm>
#include <functional>
#include <numeric>
#include <string>
#include <thread>

#include "posenc/posenc.h"

namespace posenc::onnxruntime {
namespace {

// For a handler: no exception may pass into ONNX Runtime's C interface.
OrtStatusPtr status_of_exception() try { throw; } catch (const Ort::Exception& failure) {
  return Ort::Status(failure).release();
} catch (const std::exception& failure) {
  return Ort::GetApi().CreateStatus(ORT_FAIL, failure.what());
}

// Where each domain puts its inputs, after X.
struct Dialect {
  const char* domain;
  int first_opset;
  size_t cos;
  size_t sin;
  size_t positions;
  bool microsoft;
};
constexpr Dialect kDialects[] = {
    {.domain = "", .first_opset = 23, .cos = 1, .sin = 2, .positions = 3, .microsoft = false},
    {.domain = "com.microsoft", .first_opset = 1, .cos = 2, .sin = 3, .positions = 1, .microsoft = true},
};

Status invalid(const char* message) { return {StatusCode::invalid_argument, message}; }

// An input's own shape, without a copy. An absent input has no data and rank 0.
struct Input {
  Input(OrtKernelContext* context, size_t index) {
    const OrtApi& api = Ort::GetApi();
    const OrtValue* value = nullptr;
    Ort::ThrowOnError(api.KernelContext_GetInput(context, index, &value));
    if (value == nullptr) return;
    given = true;
    ONNXTensorElementDataType type{};
    Ort::ThrowOnError(api.GetTensorElementTypeAndShapeDataReference(value, &type, &shape, &rank));
    Ort::ThrowOnError(api.GetTensorData(value, &data));
  }

  View as(DType type) const { return view(data, type, {shape, static_cast<int>(rank)}); }
  bool same_shape(const Input& other) const {
    return std::equal(shape, shape + rank, other.shape, other.shape + other.rank);
  }

  bool given = false;
  const void* data = nullptr;
  const int64_t* shape = nullptr;
  size_t rank = 0;
};

// One call of rotate(), cut into parts for ONNX Runtime's threads.
struct Task {
  CosSinTable table;
  Positions positions;
  View in;
  MutableView out;
  int parts = 1;
  Status status = {};

  Status run(const Ort::KernelContext& context) {
    constexpr int64_t kBytesPerPart = 256 << 10;  // enough work to repay handing it to another thread
    // Each part checks every position, so there are no more parts than could run at once.
    static const int64_t kMostParts = std::max(1U, std::thread::hardware_concurrency());
    const int64_t bytes = std::accumulate(in.shape, in.shape + in.rank, size_of(in.type), std::multiplies());
    parts = static_cast<int>(std::clamp<int64_t>(bytes / kBytesPerPart, 1, kMostParts));
    const auto run_part = [](void* self, size_t index) {
      Task& task = *static_cast<Task*>(self);
      const Status outcome = rotate(task.table, task.positions, task.in, task.out,
                                    {.threads = Threads::part(static_cast<int>(index), task.parts)});
      if (index == 0 && !outcome.ok()) task.status = outcome;  // every part checks the whole call
    };
    if (parts == 1) {
      run_part(this, 0);
    } else {
      context.ParallelFor(run_part, static_cast<size_t>(parts), 0, this);
    }
    return status;
  }
};

class Kernel {
 public:
  Kernel(const Dialect& dialect, DType type, const OrtKernelInfo* info) : dialect_(dialect), type_(type) {
    const auto attribute = [&](const char* name) {
      int64_t value = 0;  // each one's default
      const Ort::Status absent(Ort::GetApi().KernelInfoGetAttribute_int64(info, name, &value));
      return value;
    };
    pairing_ = attribute("interleaved") == 1 ? Pairing::adjacent : Pairing::half;
    span_ = attribute("rotary_embedding_dim");
    heads_ = attribute("num_heads");
  }

  OrtStatusPtr ComputeV2(OrtKernelContext* context) const try {
    const Status status = compute(Ort::KernelContext(context));
    return status.ok()
               ? nullptr
               : Ort::GetApi().CreateStatus(ORT_INVALID_ARGUMENT, (std::string("posenc: ") + status.message()).c_str());
  } catch (...) {
    return status_of_exception();
  }

 private:
  // X is [batch, heads, tokens, head_dim] or [batch, tokens, heads * head_dim]. The result is 0 if nothing tells it.
  int64_t head_dim_of(const Input& x, int64_t cache_pairs) const {
    if (x.rank == 4) return x.shape[3];
    if (heads_ > 0) return x.shape[2] / heads_;
    return dialect_.microsoft && span_ == 0 ? 2 * cache_pairs : 0;
  }

  Status compute(const Ort::KernelContext& context) const {
    const Input x(context.GetOrtKernelContext(), 0);
    const Input cos(context.GetOrtKernelContext(), dialect_.cos);
    const Input sin(context.GetOrtKernelContext(), dialect_.sin);
    const Input ids(context.GetOrtKernelContext(), dialect_.positions);
    if (x.rank != 3 && x.rank != 4) return invalid("the input must have 3 or 4 dimensions");
    if (cos.rank != (ids.given ? 2 : 3) || !cos.same_shape(sin)) {
      return invalid("the caches must both be [rows, pairs], or [batch, tokens, pairs] without position_ids");
    }
    const int64_t batch = x.shape[0];
    const int64_t tokens = x.shape[x.rank - 2];
    const int64_t cache_pairs = cos.shape[cos.rank - 1];
    const int64_t head_dim = head_dim_of(x, cache_pairs);
    if (head_dim <= 0 || (x.rank == 3 && x.shape[2] % head_dim != 0))
      return invalid("num_heads must be set, and divide the input's width");
    if (dialect_.microsoft && x.rank == 4 && heads_ > 0 && heads_ != x.shape[1])
      return invalid("num_heads differs from the input's heads");
    const int64_t span = span_ != 0 ? span_ : head_dim;
    if (span != 2 * cache_pairs) return invalid("the caches must be half as wide as the rotary dimension");

    const int64_t heads = x.rank == 4 ? x.shape[1] : x.shape[2] / head_dim;
    const Dims shape{batch, tokens, heads, head_dim};
    const Dims strides{tokens * heads * head_dim, x.rank == 4 ? head_dim : heads * head_dim,
                       x.rank == 4 ? tokens * head_dim : head_dim, 1};
    void* y = context.GetOutput(0, x.shape, x.rank).GetTensorMutableRawData();
    Task task{.table = {.cos = cos.as(type_), .sin = sin.as(type_), .pairing = pairing_},
              .positions = Positions::of(ids.as(DType::i64)),
              .in = view(x.data, type_, shape, strides),
              .out = view(y, type_, shape, strides)};
    if (!ids.given) return run_with_rows_per_token(context, task, cos);
    if (dialect_.microsoft && (ids.rank == 0 || (ids.rank == 1 && ids.shape[0] == 1))) {
      task.positions = Positions::starting_at(*static_cast<const int64_t*>(ids.data));
    }
    return task.run(context);
  }

  // Each sequence has tables of its own, with a row for each token.
  Status run_with_rows_per_token(const Ort::KernelContext& context, const Task& whole, const Input& cos) const {
    if (cos.shape[0] != whole.in.shape[0] || cos.shape[1] != whole.in.shape[1])
      return invalid("without position_ids, the caches need a row for each token");
    const auto sequence = [&](const View& all, int64_t b) {
      void* first = const_cast<char*>(static_cast<const char*>(all.data)) + b * all.strides[0] * size_of(type_);
      return view(first, type_, {all.shape + 1, all.rank - 1}, {all.strides + 1, all.rank - 1});
    };
    for (int64_t b = 0; b < cos.shape[0]; ++b) {
      Task task{
          .table = {.cos = sequence(whole.table.cos, b), .sin = sequence(whole.table.sin, b), .pairing = pairing_},
          .positions = Positions::starting_at(0),
          .in = sequence(whole.in, b),
          .out = sequence(whole.out, b)};
      const Status status = task.run(context);
      if (!status.ok()) return status;
    }
    return {};
  }

  const Dialect& dialect_;
  DType type_;
  Pairing pairing_;
  int64_t span_;
  int64_t heads_;
};

class Op : public Ort::CustomOpBase<Op, Kernel, true> {
 public:
  Op(const Dialect& dialect, DType type) : dialect_(dialect), type_(type) {
    start_ver_ = dialect.first_opset;
    InferOutputShapeFn = infer_shape;
  }

  static const char* GetName() { return "RotaryEmbedding"; }
  static size_t GetInputTypeCount() { return 4; }
  static size_t GetOutputTypeCount() { return 1; }
  ONNXTensorElementDataType GetInputType(size_t index) const {
    return index == dialect_.positions ? ONNX_TENSOR_ELEMENT_DATA_TYPE_INT64 : GetOutputType(0);
  }
  ONNXTensorElementDataType GetOutputType(size_t /*index*/) const {
    if (type_ == DType::bf16) return ONNX_TENSOR_ELEMENT_DATA_TYPE_BFLOAT16;
    return type_ == DType::f32 ? ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT : ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT16;
  }
  OrtCustomOpInputOutputCharacteristic GetInputCharacteristic(size_t index) const {
    return index == dialect_.positions && !dialect_.microsoft ? INPUT_OUTPUT_OPTIONAL : INPUT_OUTPUT_REQUIRED;
  }

  OrtStatusPtr CreateKernelV2(const OrtApi& /*api*/, const OrtKernelInfo* info, void** kernel) const try {
    *kernel = new Kernel(dialect_, type_, info);
    return nullptr;
  } catch (...) {
    return status_of_exception();
  }

  // The output is shaped as the input. ONNX Runtime reports an unknown rank as 0, and would take an unnamed dynamic
  // dimension for the size -1, so those shapes are left unknown.
  static OrtStatusPtr ORT_API_CALL infer_shape(const OrtCustomOp* /*op*/, OrtShapeInferContext* context) try {
    const OrtApi& api = Ort::GetApi();
    OrtTensorTypeAndShapeInfo* input = nullptr;
    if (!Ort::Status(api.ShapeInferContext_GetInputTypeShape(context, 0, &input)).IsOK()) return nullptr;
    const Ort::ConstTensorTypeAndShapeInfo info(input);
    const std::vector<int64_t> sizes = info.GetShape();
    const std::vector<const char*> names = info.GetSymbolicDimensions();
    for (size_t d = 0; d < sizes.size(); ++d) {
      if (sizes[d] < 0 && *names[d] == '\0') return nullptr;
    }
    return sizes.empty() ? nullptr : api.ShapeInferContext_SetOutputTypeShape(context, 0, input);
  } catch (...) {
    return status_of_exception();
  }

 private:
  const Dialect& dialect_;
  DType type_;
};

}  // namespace
}  // namespace posenc::onnxruntime

extern "C" POSENC_API OrtStatus* ORT_API_CALL RegisterCustomOps(OrtSessionOptions* options,
                                                                const OrtApiBase* base) try {
  using namespace posenc::onnxruntime;
  const OrtApi* api = base->GetApi(ORT_API_VERSION);
  if (api == nullptr)
    return base->GetApi(1)->CreateStatus(ORT_FAIL, "posenc: this library was built for a newer ONNX Runtime");
  Ort::InitApi(api);
  // Sessions borrow the domains and their ops, so these are made once and never freed.
  static const auto* const kDomains = [] {
    auto* domains = new std::vector<Ort::CustomOpDomain>;
    for (const Dialect& dialect : kDialects) {
      Ort::CustomOpDomain& domain = domains->emplace_back(dialect.domain);
      // These types replace those of the op's own schema, so a missing one would make its nodes invalid.
      using enum posenc::DType;
      for (const posenc::DType type : {f32, f16, bf16}) domain.Add(new Op(dialect, type));
    }
    return domains;
  }();
  for (const Ort::CustomOpDomain& domain : *kDomains) Ort::ThrowOnError(api->AddCustomOpDomain(options, domain));
  return nullptr;
} catch (...) {
  return posenc::onnxruntime::status_of_exception();
}
