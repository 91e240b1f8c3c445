// Graphs, with nested graphs, reshape functions and operations of the program's own.
#include <thread>

#include "cann/on_card.h"
#include "linsparse/quantize.h"

namespace card_test {
namespace {

/// Copies its input through its workspace.
class Relay : public atb::Operation {
 public:
  explicit Relay(int* destroyed = nullptr) : destroyed_(destroyed) {}
  ~Relay() override {
    if (destroyed_ != nullptr) ++*destroyed_;
  }

  std::string GetName() const override { return "Relay"; }
  std::uint32_t GetInputNum() const override { return 1; }
  std::uint32_t GetOutputNum() const override { return 1; }
  atb::Status InferShape(const atb::SVector<atb::TensorDesc>& in,
                         atb::SVector<atb::TensorDesc>& out) const override {
    out.at(0) = in.at(0);
    return atb::NO_ERROR;
  }
  atb::Status Setup(const atb::VariantPack& pack, std::uint64_t& size, atb::Context*) override {
    size = pack.inTensors[0].dataSize;
    return setup_status;
  }
  atb::Status Execute(const atb::VariantPack& pack, std::uint8_t* workspace, std::uint64_t size,
                      atb::Context* context) override {
    aclrtStream stream = context->GetExecuteStream();
    return copy_on(stream, workspace, pack.inTensors[0].deviceData, size) |
           copy_on(stream, pack.outTensors[0].deviceData, workspace, size);
  }

  atb::Status setup_status = atb::NO_ERROR;

 private:
  int* destroyed_;
};

/// As MindIE's: x, weight, input scale, input offset, deqScale, bias and compressIdx.
atb::GraphParam quantized_linear() {
  atb::GraphParam param{"quantized_linear", 7, 1, 1, {}};
  param.nodes = {{create(quantize_param()), {0, 2, 3}, {8}, {}},
                 {create(atb::infer::LinearSparseParam()), {8, 1, 5, 4, 6}, {7}, {}}};
  param.inferShapeFunc = [](const atb::SVector<atb::TensorDesc>& in,
                            atb::SVector<atb::TensorDesc>& out) {
    out.at(0) = in.at(0);
    out[0].shape.dims[out[0].shape.dimNum - 1] = in[5].shape.dims[0];
    return atb::NO_ERROR;
  };
  return param;
}

/// That graph as a node, between a relay and a reshape. Input 7 is unused.
atb::GraphParam model() {
  const auto merge_rows = [](const atb::Dims& from, atb::Dims& to) {
    to = {{from.dims[0] * from.dims[1], from.dims[2]}, 2};
  };
  atb::GraphParam param{"", 8, 1, 2, {}};
  param.nodes = {{new Relay, {0}, {9}, {}},
                 {create(quantized_linear()), {9, 1, 2, 3, 4, 5, 6}, {10}, {merge_rows, nullptr}},
                 {new Relay, {10}, {8}, {}}};
  return param;
}

/// Inputs for `model()`, and what it must give.
struct ModelCase {
  ModelCase() {
    using linsparse::Half;
    HostLayer layer(6, 128, 320);
    const linsparse::HalfMatrix x = layer.x.cast<Half>() * Half(0.1);
    const linsparse::Quantization input{{Half(0.13)}, {3}, linsparse::Runtime::mindie};
    layer.x = linsparse::reference::quantize(x, input);
    expected = layer.expected();
    const atb::SVector<atb::Tensor> on_card = layer.upload().inTensors;
    pack.inTensors = {tensor_of(desc_of(ACL_FLOAT16, {2, 3, 320}), x.data()),
                      on_card[1],
                      tensor_of(desc_of(ACL_FLOAT16, {1}), input.scale.data()),
                      tensor_of(desc_of(ACL_INT8, {1}), input.offset.data()),
                      on_card[3],
                      on_card[2],
                      on_card[4],
                      tensor_of(desc_of(ACL_INT32, {1}))};
    pack.outTensors = {tensor_of(desc_of(ACL_FLOAT16, {2, 3, 128}))};
  }

  atb::VariantPack pack;
  Bits expected;
};

atb::GraphParam one_node(atb::Operation* operation) {
  return {"graph", 1, 1, 0, {{operation, {0}, {1}, {}}}};
}

using Graph = OnCard;

TEST_F(Graph, RunsNestedGraphsAndTheProgramsOperations) {
  const ModelCase given;
  OwnedOperation graph(create(model()));
  EXPECT_EQ(graph->GetName(), "GraphOperation");
  const atb::Tensor inferred = run(*graph, given.pack.inTensors);
  EXPECT_EQ(shape_of(inferred.desc), Shape({6, 128}));
  EXPECT_EQ(download(inferred), given.expected);

  std::uint64_t size = 0;
  EXPECT_OK(graph->Setup(given.pack, size, context));
  EXPECT_EQ(size % 512, 0U);
  EXPECT_OK(graph->Execute(given.pack, device_bytes(size), size, context));
  graph.reset();
  EXPECT_OK(wait());
  EXPECT_EQ(download(given.pack.outTensors[0]), given.expected);
}

TEST_F(Graph, NamesTheNodeAtFault) {
  const OwnedOperation graph(create(model()));
  atb::VariantPack pack = ModelCase().pack;
  EXPECT_OK(aclrtMemset(pack.inTensors[2].deviceData, 2, 0, 2));
  EXPECT_OK(queue(*graph, pack, context));
  EXPECT_REPORT(wait(), 507015, "node 1 (quantized_linear), node 0 (ElewiseOperation)", "scale");

  pack.outTensors[0].deviceData = pack.inTensors[0].deviceData;
  EXPECT_REPORT(queue(*graph, pack, context), 1, "output 0", "overlaps input 0");
  pack.outTensors[0].desc = desc_of(ACL_FLOAT16, {128, 6});
  EXPECT_REPORT(setup(*graph, pack), 8, "output 0: expected shape [6, 128]");
  pack.outTensors[0].desc.dtype = ACL_FLOAT;
  EXPECT_REPORT(setup(*graph, pack), 13, "output 0: expected float16");
  pack.inTensors[4].desc.dtype = ACL_INT32;
  EXPECT_REPORT(setup(*graph, pack), 13, "node 1 (quantized_linear): node 1 (LinearSparse");
  pack.inTensors[0].desc.shape.dimNum = 2;
  EXPECT_REPORT(setup(*graph, pack), 8, "reshape function of input 0");
  pack.inTensors[7].desc.dtype = ACL_BF16;
  EXPECT_REPORT(setup(*graph, pack), 6, "input 7");
}

TEST_F(Graph, TakesAnEmptyOffset) {
  atb::VariantPack pack = ModelCase().pack;
  const OwnedOperation graph(create(model()));
  EXPECT_OK(aclrtMemset(pack.inTensors[3].deviceData, 1, 0, 1));
  const Bits with_zero = download(run(*graph, pack.inTensors));
  pack.inTensors[3] = {};
  EXPECT_EQ(download(run(*graph, pack.inTensors)), with_zero);
}

TEST_F(Graph, PassesOnStatuses) {
  auto* const relay = new Relay;
  atb::GraphParam param = one_node(relay);
  int calls = 0;
  param.inferShapeFunc = [&](const auto& /*in*/, auto& /*out*/) {
    if (++calls == 1) throw std::runtime_error("thrown");
    return calls == 2 ? 0 : 77;
  };
  const OwnedOperation graph(create(param));
  const atb::Tensor tensor{desc_of(ACL_INT8, {4})};
  EXPECT_OK(setup(*graph, {{tensor}, {tensor}}));
  relay->setup_status = 107000;
  EXPECT_REPORT(setup(*graph, {{tensor}, {tensor}}), 107000, "node 0 (Relay): Setup returned");
  atb::SVector<atb::TensorDesc> outputs;
  EXPECT_REPORT(graph->InferShape({tensor.desc}, outputs), 11, "thrown");
  EXPECT_REPORT(graph->InferShape({tensor.desc}, outputs), 11, "output 0");
  EXPECT_REPORT(graph->InferShape({tensor.desc}, outputs), 77, "inferShapeFunc");
}

TEST_F(Graph, ARefusedOneLeavesTheOperationsToTheirMaker) {
  Relay relay;
  const auto with = [&](const std::function<void(atb::GraphParam&)>& change) {
    atb::GraphParam param = one_node(&relay);
    change(param);
    atb::Operation* graph = nullptr;
    return CreateOperation(param, &graph);
  };
  EXPECT_REPORT(with([](auto& g) { g.name.assign(129, 'a'); }), 2, "at most 128");
  EXPECT_REPORT(with([](auto& g) { g.name = "a b"; }), 2, "letters");
  EXPECT_REPORT(with([](auto& g) { g.internalTensorNum = 257; }), 2, "at most 256");
  EXPECT_REPORT(with([](auto& g) { g.nodes.resize(1025); }), 2, "at most 1024");
  EXPECT_REPORT(with([](auto& g) { g.nodes.resize(2); }), 2, "node 1", "null");
  EXPECT_REPORT(with([](auto& g) { g.nodes[0].inTensorIds.push_back(0); }), 2, "has 2 ids");
  EXPECT_REPORT(with([](auto& g) { g.nodes[0].outTensorIds[0] = 2; }), 2, "the id 2");
  EXPECT_REPORT(with([](auto& g) { g.nodes[0].inTensorIds[0] = 1; }), 2, "before");
  EXPECT_REPORT(with([](auto& g) { g.internalTensorNum = 1; }), 2, "no node writes tensor 2");
  EXPECT_REPORT(with([](auto& g) { g.nodes.push_back(g.nodes[0]); }), 2, "another node");
}

TEST_F(Graph, OwnsItsOperations) {
  int destroyed = 0;
  atb::Operation* const relay = new Relay(&destroyed);
  atb::Operation* const graph = create(one_node(relay));
  atb::Operation* second = nullptr;
  EXPECT_REPORT(CreateOperation(one_node(relay), &second), 2, "another node");
  EXPECT_REPORT(DestroyOperation(relay), 1, "Relay is a node of the graph graph");
  EXPECT_EQ(destroyed, 0);
  EXPECT_OK(DestroyOperation(graph));
  EXPECT_EQ(destroyed, 1);
  EXPECT_REPORT(DestroyOperation(relay), 1, "destroyed already");
}

TEST_F(Graph, NoticesADeletedOperation) {
  OwnedOperation cast(create(cast_param(ACL_FLOAT)));
  const OwnedOperation graph(create(one_node(cast.get())));
  EXPECT_REPORT((cast.reset(), 0), 0, "was deleted");
  const atb::Tensor tensor{desc_of(ACL_FLOAT16, {4})};
  EXPECT_REPORT(setup(*graph, {{tensor}, {tensor}}), 1, "node 0", "was deleted");
}

/// Runs the model on a stream of this thread's own, and on one that all the threads share.
void run_in_thread(const ModelCase& given, aclrtStream shared) {
  aclrtStream own = nullptr;
  aclrtEvent event = nullptr;
  atb::Context* context = nullptr;
  EXPECT_OK(aclrtSetDevice(0));
  EXPECT_OK(aclrtCreateStream(&own));
  EXPECT_OK(aclrtCreateEvent(&event));
  EXPECT_OK(CreateContext(&context));
  EXPECT_OK(context->SetExecuteStream(own));
  for (int round = 0; round < 30; ++round) {
    const OwnedOperation graph(create(model()));
    const atb::Tensor output = tensor_of(given.pack.outTensors[0].desc);
    std::uint8_t* const host = pinned_bytes(output.dataSize);
    EXPECT_OK(queue(*graph, {given.pack.inTensors, {output}}, context));
    EXPECT_OK(aclrtRecordEvent(event, own));
    EXPECT_OK(aclrtStreamWaitEvent(shared, event));
    EXPECT_OK(copy_on(shared, host, output.deviceData, output.dataSize));
    EXPECT_OK(round % 3 == 0 ? aclrtSynchronizeDevice() : aclrtSynchronizeStream(shared));
    EXPECT_EQ(std::memcmp(host, given.expected.data(), output.dataSize), 0);
    EXPECT_OK(aclrtFreeHost(host));
    EXPECT_OK(aclrtFree(output.deviceData));
  }
  EXPECT_OK(DestroyContext(context));
  EXPECT_OK(aclrtDestroyEvent(event));
  EXPECT_OK(aclrtDestroyStream(own));
  EXPECT_OK(aclrtResetDevice(0));
}

TEST_F(Graph, ThreadsShareWeightsAndAStream) {
  const ModelCase given;
  std::vector<std::thread> threads(6);
  for (std::thread& thread : threads) thread = std::thread(run_in_thread, given, stream);
  for (std::thread& thread : threads) thread.join();
}

TEST_F(Graph, TheThreadThatQueuedAFaultHearsOfIt) {
  void* const block = device_block(8);
  EXPECT_OK(copy_on(stream, pinned_bytes(8), block, 8));
  EXPECT_OK(aclrtFree(block));
  std::thread([&] {
    EXPECT_OK(aclrtSetDevice(0));
    EXPECT_REPORT(aclrtSynchronizeDevice(), 507015, "freed");
    EXPECT_OK(aclrtSynchronizeDevice());
    EXPECT_OK(aclrtResetDevice(0));
  }).join();
  EXPECT_REPORT(wait(), 507015, "freed");
}

}  // namespace
}  // namespace card_test
