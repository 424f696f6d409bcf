#include "frontends/formats/onnx/storage.hpp"

#include <fmt/format.h>

#include <charconv>
#include <utility>

#include "engine/ir/limits.hpp"
#include "frontends/formats/input_file.hpp"
#include "frontends/formats/onnx/subgraphs.hpp"
#include "frontends/formats/stored_tensor.hpp"

namespace satura {
namespace {

uint64_t external_number(const onnx::StringStringEntryProto& entry) {
  uint64_t number = 0;
  const char* const last = entry.value().data() + entry.value().size();
  const auto [end, failure] = std::from_chars(entry.value().data(), last, number);
  if (failure != std::errc() || end != last) {
    throw Error(fmt::format("the {} of its external data, \"{:.40}\", is not a number", entry.key(), entry.value()));
  }
  return number;
}

class ExternalLoader {
 public:
  explicit ExternalLoader(const Folder& folder) : folder_(folder) {}

  bool loaded_any() const { return file_.has_value(); }

  void visit(onnx::GraphProto& graph) {
    for (auto& tensor : *graph.mutable_initializer()) visit(tensor);
    for (auto& tensor : *graph.mutable_sparse_initializer()) visit(tensor);
    for (auto& node : *graph.mutable_node()) visit(node);
  }

  void visit(onnx::NodeProto& node) {
    for (onnx::AttributeProto& attribute : *node.mutable_attribute()) {
      if (attribute.has_t()) visit(*attribute.mutable_t());
      if (attribute.has_sparse_tensor()) visit(*attribute.mutable_sparse_tensor());
      for (auto& tensor : *attribute.mutable_tensors()) visit(tensor);
      for (auto& tensor : *attribute.mutable_sparse_tensors()) visit(tensor);
    }
    for_each_subgraph(node, [this](onnx::GraphProto& graph) { visit(graph); });
  }

 private:
  void visit(onnx::SparseTensorProto& sparse) {
    if (sparse.has_values()) visit(*sparse.mutable_values());
    if (sparse.has_indices()) visit(*sparse.mutable_indices());
  }

  void visit(onnx::TensorProto& tensor) {
    if (tensor.data_location() != onnx::TensorProto::EXTERNAL) return;
    at_place(fmt::format("tensor \"{}\"", tensor.name()), [&] { load(tensor); });
  }

  void load(onnx::TensorProto& tensor) {
    std::string location;
    uint64_t offset = 0;
    std::optional<uint64_t> length;
    for (const auto& entry : tensor.external_data()) {
      if (entry.key() == "location") location = entry.value();
      if (entry.key() == "offset") offset = external_number(entry);
      if (entry.key() == "length") length = external_number(entry);
    }
    if (length.value_or(0) == 0 && can_hold(tensor)) {
      length = stored_size(dtype_from_proto(tensor.data_type()), Shape(tensor.dims().begin(), tensor.dims().end()));
    }
    if (!file_ || location != location_) {
      const std::filesystem::path path = side_file(folder_, location);
      at_place(location, [&] { file_.emplace(path); });
      location_ = location;
    }
    at_place(location, [&] { read_part(offset, length, *tensor.mutable_raw_data()); });
    tensor.clear_external_data();
    tensor.clear_data_location();
  }

  void read_part(uint64_t offset, std::optional<uint64_t> length, std::string& bytes) {
    const uint64_t size = file_->size().value_or(0);
    if (offset > size || length > size - offset) {
      throw Error(fmt::format("the file is cut short: it has {} bytes, and the tensor needs {} from byte {}", size,
                              length.value_or(0), offset));
    }
    bytes.resize(length.value_or(size - offset));
    file_->seek(offset);
    if (file_->read(bytes.data(), bytes.size()) != bytes.size()) throw Error("the file is cut short");
  }

  const Folder& folder_;
  std::optional<InputFile> file_;  // the latest, which usually holds the next tensor too
  std::string location_;
};

class ExternalStore {
 public:
  // Whether the tensor is worth moving. Small ones and lists of sizes stay, since shape inference reads them.
  bool add(onnx::TensorProto& tensor, std::string_view bytes) {
    constexpr size_t kSmallest = 1024;
    constexpr size_t kPage = 4096;  // runtimes map a large tensor into memory if it starts on one
    static constexpr char kZeros[kPage] = {};
    const bool may_be_sizes =
        tensor.data_type() == onnx::TensorProto::INT64 && tensor.dims_size() == 1 && bytes.size() < (size_t{1} << 20);
    if (bytes.size() < kSmallest || may_be_sizes) return false;
    const size_t alignment = bytes.size() >= 16 * kPage ? kPage : 64;
    size_ += pieces_.emplace_back(kZeros, (alignment - size_ % alignment) % alignment).size();
    places_.push_back({&tensor, size_, bytes.size()});
    size_ += pieces_.emplace_back(bytes).size();
    return true;
  }

  void add_initializers(onnx::GraphProto& graph) {
    for (onnx::TensorProto& tensor : *graph.mutable_initializer()) add(tensor, tensor.raw_data());
    for (onnx::NodeProto& node : *graph.mutable_node()) {
      for_each_subgraph(node, [this](onnx::GraphProto& inner) { add_initializers(inner); });
    }
  }

  void write(OutputFile& file) const {
    if (places_.empty()) return;
    const std::string location = file.add_side_file(pieces_, ".data");
    for (const Place& place : places_) {
      const auto add_entry = [&](const char* key, const std::string& value) {
        onnx::StringStringEntryProto& entry = *place.tensor->add_external_data();
        entry.set_key(key);
        entry.set_value(value);
      };
      place.tensor->clear_raw_data();
      place.tensor->set_data_location(onnx::TensorProto::EXTERNAL);
      add_entry("location", location);
      add_entry("offset", fmt::to_string(place.offset));
      add_entry("length", fmt::to_string(place.length));
    }
  }

 private:
  struct Place {
    onnx::TensorProto* tensor;
    uint64_t offset;
    uint64_t length;
  };

  std::vector<std::string_view> pieces_;
  std::vector<Place> places_;
  uint64_t size_ = 0;
};

// What comes before `length` bytes in a field of bytes or of a message, in protobuf's encoding.
std::string field_start(int number, uint64_t length) {
  std::string bytes(1, static_cast<char>(number << 3 | 2));
  for (; length >= 0x80; length >>= 7) bytes += static_cast<char>(length | 0x80);
  return bytes += static_cast<char>(length);
}

size_t element_bytes(const SplitModel::Weight& weight) { return weight.elements ? weight.elements.byte_size() : 0; }

// The bytes of one initializer of a GraphProto, up to its elements.
std::string weight_start(const SplitModel::Weight& weight) {
  std::string header = serialize_message(weight.header);
  if (weight.elements) header += field_start(onnx::TensorProto::kRawDataFieldNumber, element_bytes(weight));
  return field_start(onnx::GraphProto::kInitializerFieldNumber, header.size() + element_bytes(weight)) + header;
}

uint64_t weights_size(const std::vector<SplitModel::Weight>& weights) {
  uint64_t size = 0;
  for (const auto& weight : weights) size += weight_start(weight).size() + element_bytes(weight);
  return size;
}

}  // namespace

bool load_external_data(onnx::ModelProto& model, const Folder& folder) {
  ExternalLoader loader(folder);
  loader.visit(*model.mutable_graph());
  for (onnx::FunctionProto& function : *model.mutable_functions()) {
    for (onnx::NodeProto& node : *function.mutable_node()) loader.visit(node);
  }
  return loader.loaded_any();
}

uint64_t SplitModel::byte_size() const {
  constexpr uint64_t kSlack = 32;  // the graph's length grows by a few bytes, and protobuf stops a little short of 2 GB
  return model.ByteSizeLong() + weights_size(weights) + kSlack;
}

void store_external_data(SplitModel& split, OutputFile& file) {
  ExternalStore store;
  std::vector<Tensor> moved;
  for (auto& [header, elements] : split.weights) {
    if (store.add(header, bytes_of(elements))) moved.push_back(std::exchange(elements, {}));
  }
  store.add_initializers(*split.model.mutable_graph());
  store.write(file);
}

void stream_model(SplitModel split, const std::function<void(std::string_view)>& write) {
  if (split.byte_size() > limits::kFileBytes) {
    throw Error(fmt::format("the model is larger than protobuf's limit of {} bytes", limits::kFileBytes));
  }
  const std::string graph = serialize_message(split.model.graph());
  split.model.clear_graph();
  write(serialize_message(split.model));
  write(field_start(onnx::ModelProto::kGraphFieldNumber, graph.size() + weights_size(split.weights)));
  write(graph);
  for (const SplitModel::Weight& weight : split.weights) {
    write(weight_start(weight));
    if (weight.elements) write(bytes_of(weight.elements));
  }
}

}  // namespace satura
