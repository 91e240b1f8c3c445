#include "checkpoint/plan.h"

#include <utility>

#include "checkpoint/strings.h"
#include "linsparse/blocks.h"
#include "linsparse/files/weights.h"
#include "support/text.h"

namespace linsparse::files::checkpoint {
namespace {

void add_to_header(const OutputTensor& tensor, std::vector<PlannedTensor>& header) try {
  const auto& [name, values, compress] = tensor;
  if (!compress) return header.push_back({name, values.dtype, values.shape});
  const Index index_bytes = index_size(values.shape[0], values.row_bytes());
  header.push_back({name, Dtype::int8, std::nullopt});
  header.push_back({layer_of(name) + ".index", Dtype::int8, Shape{index_bytes}});
  header.push_back({layer_of(name) + ".info", Dtype::int64, Shape{kInfoSize}});
} catch (const Error& error) {
  throw error.in("", tensor.name);
}

}  // namespace

std::vector<PlannedTensor> header_of(const std::vector<OutputTensor>& tensors) {
  std::vector<PlannedTensor> header;
  for (const OutputTensor& tensor : tensors) add_to_header(tensor, header);
  return header;
}

void Plan::add_files(const std::string& stem, std::vector<OutputTensor> tensors,
                     const Metadata& metadata) {
  std::vector<std::vector<OutputTensor>> files;
  while (!tensors.empty()) {
    Index room = SafetensorsWriter::count_fitting(header_of(tensors), metadata);
    auto end = tensors.begin();
    while (end != tensors.end() && (room -= end->compress ? 3 : 1) >= 0) ++end;
    end = std::max(end, tensors.begin() + 1);
    files.emplace_back(std::make_move_iterator(tensors.begin()), std::make_move_iterator(end));
    tensors.erase(tensors.begin(), end);
  }
  for (std::size_t i = 0; i < files.size(); ++i) {
    const std::string number =
        files.size() == 1 ? "" : text("-{:05}-of-{:05}", i + 1, files.size());
    weights[stem + number + ".safetensors"] = {metadata, std::move(files[i])};
  }
}

}  // namespace linsparse::files::checkpoint
