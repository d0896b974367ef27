#include <onnxruntime_cxx_api.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <map>

#include "peers.h"

namespace posenc::bench {
namespace {

using cases::Call;
using cases::Verb;

ONNXTensorElementDataType onnx_type(DType type) {
  switch (type) {
    case DType::f16: return ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT16;
    case DType::i32: return ONNX_TENSOR_ELEMENT_DATA_TYPE_INT32;
    case DType::i64: return ONNX_TENSOR_ELEMENT_DATA_TYPE_INT64;
    default: return ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT;
  }
}

// A model built in memory, whose inputs and outputs are the caller's buffers. It runs on one thread.
class Model {
 public:
  using Attributes = std::map<std::string, int64_t>;

  void input(const std::string& name, const View& view) { inputs_.emplace_back(name, view); }
  void output(const std::string& name, const View& view) { outputs_.emplace_back(name, view); }

  void node(const char* op, const std::vector<std::string>& from, const std::vector<std::string>& to,
            const Attributes& attributes = {}, const char* domain = "") {
    std::vector<Ort::OpAttr> list;
    for (const auto& [name, value] : attributes) list.emplace_back(name.c_str(), &value, 1, ORT_OP_ATTR_INT);
    Ort::Node made(op, domain, to[0], from, to, list);
    graph_.AddNode(made);
  }

  Runner finish(int calls, bool on_posenc = false) {
    static const Ort::Env kEnvironment(ORT_LOGGING_LEVEL_ERROR, "posenc");
    std::vector<Ort::ValueInfo> inputs = describe(inputs_);
    std::vector<Ort::ValueInfo> outputs = describe(outputs_);
    graph_.SetInputs(inputs);
    graph_.SetOutputs(outputs);
    Ort::Model model({{"", 23}, {"com.microsoft", 1}});
    model.AddGraph(graph_);
    // A session made from a model in memory ignores custom ops, so the model goes through a file.
    const std::filesystem::path path =
        std::filesystem::temp_directory_path() / ("posenc-" + std::to_string(getpid()) + ".onnx");
    Ort::SessionOptions saving;
    saving.SetGraphOptimizationLevel(ORT_DISABLE_ALL).SetOptimizedModelFilePath(path.c_str());
    const Ort::Session saver(kEnvironment, model, saving);
    Ort::SessionOptions options;
    options.SetIntraOpNumThreads(1);
    if (on_posenc) options.RegisterCustomOpsLibrary(POSENC_BENCH_ONNXRUNTIME);
    const auto session = std::make_shared<Ort::Session>(kEnvironment, path.c_str(), options);
    std::filesystem::remove(path);
    const auto binding = std::make_shared<Ort::IoBinding>(*session);
    for (const auto& [name, view] : inputs_) binding->BindInput(name.c_str(), value_of(view));
    for (const auto& [name, view] : outputs_) binding->BindOutput(name.c_str(), value_of(view));
    return repeating([both = std::pair(session, binding)] { both.first->Run(Ort::RunOptions(nullptr), *both.second); },
                     calls);
  }

 private:
  using Named = std::vector<std::pair<std::string, View>>;

  static std::vector<Ort::ValueInfo> describe(const Named& views) {
    std::vector<Ort::ValueInfo> infos;
    for (const auto& [name, view] : views) {
      const Ort::TensorTypeAndShapeInfo shape(onnx_type(view.type), {view.shape, view.shape + view.rank});
      infos.emplace_back(name, Ort::TypeInfo::CreateTensorInfo(shape.GetConst()).GetConst());
    }
    return infos;
  }

  static Ort::Value value_of(const View& view) {
    return Ort::Value::CreateTensor(Ort::MemoryInfo::CreateCpu(OrtDeviceAllocator, OrtMemTypeDefault),
                                    const_cast<void*>(view.data), cases::element_count(view) * size_of(view.type),
                                    view.shape, view.rank, onnx_type(view.type));
  }

  Named inputs_;
  Named outputs_;
  Ort::Graph graph_;
};

void add_rotation(Contest& contest, Call& call) {
  const RotarySpec& spec = call.rotary->spec();
  const auto [batch, tokens, heads, width] = call.first.in.shape;
  const std::vector<double> positions = positions_of(call, tokens);
  const Dims table{std::max(tokens, static_cast<int64_t>(*std::max_element(positions.begin(), positions.end())) + 1),
                   spec.rotary_dim / 2};
  const MutableView cos = call.memory.allocate(call.first.in.type, table);
  const MutableView sin = call.memory.allocate(call.first.in.type, table);
  fill_table(*call.rotary, Positions::starting_at(0), cos, sin).or_abort();
  const View ids = call.memory.holding(DType::i64, {1, tokens}, positions);
  const Dims flat{batch, tokens, heads * width};
  const Model::Attributes attributes{{"interleaved", spec.pairing == Pairing::adjacent},
                                     {"num_heads", heads},
                                     {"rotary_embedding_dim", spec.rotary_dim}};
  for (const bool on_posenc : {false, true}) {
    const auto prepare = [=, in = call.first.in, out = call.first.out](int calls) {
      Model model;
      model.input("0", view(in.data, in.type, flat));
      model.input("cos", cos);
      model.input("sin", sin);
      model.input("ids", ids);
      for (int i = 0; i < calls; ++i)
        model.node("RotaryEmbedding", {std::to_string(i), "cos", "sin", "ids"}, {std::to_string(i + 1)}, attributes);
      model.output(std::to_string(calls), view(out.data, out.type, flat));
      return model.finish(calls, on_posenc);
    };
    contest.contenders.push_back({.name = on_posenc ? "posenc in ONNX Runtime" : "ONNX Runtime", .prepare = prepare});
  }
  // In f32 neither side converts, so memory takes more of the time.
  contest.targets.push_back(against("ONNX Runtime", call.first.in.type == DType::f32 ? 2 : 3));
  contest.targets.push_back(inside("ONNX Runtime", tokens));
}

Runner embedding(Call& call) {
  const View& out = call.first.out;
  const MutableView table = call.memory.allocate(DType::f32, {out.shape[1], out.shape[2]});
  fill_table(*call.sinusoid, call.positions, table).or_abort();
  Model model;
  model.input("weights", call.first.in);
  model.input("ids", call.second.in);
  model.input("table", table);
  model.input("scale", call.memory.holding(DType::f32, {1}, {call.options.scale}));
  model.node("Gather", {"weights", "ids"}, {"rows"});
  model.node("Mul", {"rows", "scale"}, {"scaled"});
  model.node("Add", {"scaled", "table"}, {"out"});
  model.output("out", out);
  return model.finish(1);
}

Runner bert_layer(const Call& call) {
  const EmbedOptions& options = call.options;
  const std::vector<std::pair<std::string, View>> inputs = {
      {"ids", call.second.in},     {"type_ids", options.types.ids}, {"weights", call.first.in},
      {"table", call.table->rows}, {"types", options.types.table},  {"gain", options.norm->gain},
      {"bias", options.norm->bias}};
  Model model;
  std::vector<std::string> names;
  for (const auto& [name, view] : inputs) {
    model.input(name, view);
    names.push_back(name);
  }
  model.node("EmbedLayerNormalization", names, {"out", "mask_index"}, {}, "com.microsoft");
  model.output("out", call.first.out);
  return model.finish(1);
}

}  // namespace

void add_onnxruntime(Contest& contest) {
  Call& call = *contest.call;
  const RotateOperand& x = call.first;
  if (x.in.type != x.out.type || x.in.type == DType::bf16 || !is_packed(x.in) || !is_packed(x.out)) return;
  if (call.verb == Verb::rotate && !is_in_place(call) && !x.norm && is_plain(call.rotary->spec()))
    add_rotation(contest, call);
  if (call.verb == Verb::embed && x.in.type == DType::f32 && call.options.combine == Combine::add) {
    contest.contenders.push_back({.name = "ONNX Runtime", .prepare = [&call](int) {
                                    return call.options.norm ? bert_layer(call) : embedding(call);
                                  }});
    contest.targets.push_back(against("ONNX Runtime", 5));
  }
}

// GroupQueryAttention keeps heads first, and appends the newest token in place.
void add_onnxruntime(Contest& contest, const DecodeStep& step) {
  if (step.other_speedup == 0 || step.keys.type != DType::f16 || step.queries.shape[1] != 1) return;
  cases::Memory& memory = contest.call->memory;
  const auto [layers, keys, key_heads, width] = step.keys.shape;
  const int64_t heads = step.queries.shape[2];
  const auto copy = [&](const View& from, const Dims& shape, bool by_head) {
    const MutableView to = memory.allocate(DType::f16, shape, cases::Memory::Guard::before);
    must(store(from, by_head ? heads_first(to) : view(data_of(to), to.type, {from.shape, 4})));
    return to;
  };
  const auto newest = [&](const View& all) { return cases::slice(cases::slice(all, 0, 0, 1), 1, keys - 1, 1); };
  const std::vector<std::pair<std::string, View>> shared = {
      {"query", copy(step.queries, {1, 1, heads * width}, false)},
      {"key", copy(newest(step.keys), {1, 1, key_heads * width}, false)},
      {"value", copy(newest(step.values), {1, 1, key_heads * width}, false)},
      {"last", memory.holding(DType::i32, {1}, {static_cast<double>(keys - 1)})},
      {"length", memory.holding(DType::i32, {1}, {static_cast<double>(keys)})}};
  const Dims shape{layers, key_heads, keys, width};
  const std::vector<std::pair<std::string, MutableView>> caches = {{"keys", copy(step.keys, shape, true)},
                                                                   {"values", copy(step.values, shape, true)}};
  const Model::Attributes attributes{{"num_heads", heads}, {"kv_num_heads", key_heads}};
  const auto prepare = [=, out = view(contest.call->first.out.data, DType::f32, {1, 1, heads * width})](int calls) {
    Model model;
    for (const auto& [name, given] : shared) model.input(name, given);
    for (int layer = 0; layer < calls; ++layer) {
      const std::string n = std::to_string(layer);
      for (const auto& [name, all] : caches) {
        model.input(name + n, cases::slice(all, 0, layer, 1));
        model.output((name + n).append("_new"), cases::slice(all, 0, layer, 1));
      }
      model.node("GroupQueryAttention", {"query", "key", "value", "keys" + n, "values" + n, "last", "length"},
                 {"out" + n, "keys" + n + "_new", "values" + n + "_new"}, attributes, "com.microsoft");
    }
    model.node("Cast", {"out0"}, {"out"}, {{"to", ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT}});
    model.output("out", out);
    return model.finish(calls);
  };
  contest.contenders.push_back({.name = "ONNX Runtime", .prepare = prepare});
  contest.targets.push_back(against("ONNX Runtime", step.other_speedup));
}

std::string describe_onnxruntime() { return Ort::GetVersionString(); }

}  // namespace posenc::bench
