#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "frontends/formats/files.hpp"
#include "frontends/formats/onnx/protos.hpp"
#include "frontends/formats/output_file.hpp"

// Where a model's weights are stored: in its file, or in external data. Everything here throws Error.
namespace satura {

// Reads the elements of every external tensor into its raw_data, and says whether there was one.
bool load_external_data(onnx::ModelProto& model, const Folder& folder);

// A model to be written. The main graph's weights stay in their Tensors, so that nothing is copied.
struct SplitModel {
  struct Weight {
    onnx::TensorProto header;
    Tensor elements;  // null once they are in external data
  };

  onnx::ModelProto model;
  std::vector<Weight> weights;
  bool came_with_external_data = false;

  uint64_t byte_size() const;
};

// Moves the large initializers of every graph to one side file of `file`.
void store_external_data(SplitModel& split, OutputFile& file);
// Hands the bytes of the whole ModelProto to `write`, in pieces.
void stream_model(SplitModel split, const std::function<void(std::string_view)>& write);

}  // namespace satura
