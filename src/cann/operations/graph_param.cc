#include "cann/operations/graph_param.h"

#include <algorithm>

#include "atb/operation.h"
#include "cann/device/failure.h"
#include "support/printable.h"

namespace linsparse::cann {
namespace {

constexpr std::size_t kLongestName = 128;
constexpr std::size_t kMostNodes = 1024;

[[noreturn]] void refuse(const std::string& cause) {
  throw Failure(vendor::ERROR_INVALID_GRAPH, cause);
}

void check_at_most(std::string_view name, std::size_t found, std::size_t most) {
  if (found > most) refuse(text("{}: expected at most {}, found {}", name, most, found));
}

bool is_name_character(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_';
}

void check_ids(std::size_t node, std::string_view list, const vendor::SVector<std::uint32_t>& ids,
               std::size_t expected, std::size_t tensors) {
  if (ids.size() != expected) {
    refuse_node(node,
                text("{} has {} ids, but the operation needs {}", list, ids.size(), expected));
  }
  for (const std::uint32_t id : ids) {
    if (id >= tensors) {
      refuse_node(node, text("{} has the id {}, but the graph has {} tensors", list, id, tensors));
    }
  }
}

}  // namespace

void refuse_node(std::size_t node, const std::string& cause) {
  refuse(text("node {}: {}", node, cause));
}

void check_graph_limits(const vendor::GraphParam& param) {
  check_at_most("the name's length", param.name.size(), kLongestName);
  if (!std::all_of(param.name.begin(), param.name.end(), is_name_character)) {
    refuse(text("name: expected only letters, digits and _, found \"{}\"", excerpt(param.name)));
  }
  check_at_most("inTensorNum", param.inTensorNum, vendor::MAX_SVECTOR_SIZE);
  check_at_most("outTensorNum", param.outTensorNum, vendor::MAX_SVECTOR_SIZE);
  check_at_most("internalTensorNum", param.internalTensorNum, vendor::MAX_SVECTOR_SIZE);
  check_at_most("the number of nodes", param.nodes.size(), kMostNodes);
}

void check_graph_wiring(const vendor::GraphParam& param) {
  std::vector<bool> written(param.inTensorNum, true);
  written.resize(param.inTensorNum + param.outTensorNum + param.internalTensorNum);
  for (std::size_t i = 0; i < param.nodes.size(); ++i) {
    const vendor::Node& node = param.nodes[i];
    check_ids(i, "inTensorIds", node.inTensorIds, node.operation->GetInputNum(), written.size());
    check_ids(i, "outTensorIds", node.outTensorIds, node.operation->GetOutputNum(), written.size());
    if (node.inTensorReshapeFuncs.size() > node.inTensorIds.size()) {
      refuse_node(i, "it has more reshape functions than inputs");
    }
    for (const std::uint32_t id : node.inTensorIds) {
      if (!written[id]) refuse_node(i, text("it reads tensor {} before any node writes it", id));
    }
    for (const std::uint32_t id : node.outTensorIds) written[id] = true;
  }
  const auto unwritten = std::find(written.begin(), written.end(), false);
  if (unwritten != written.end()) {
    refuse(
        text("no node writes tensor {}. Ids count the inputs, then the outputs, then the "
             "internal tensors",
             unwritten - written.begin()));
  }
}

}  // namespace linsparse::cann
