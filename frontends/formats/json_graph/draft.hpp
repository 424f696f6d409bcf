#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "engine/ir/graph.hpp"
#include "frontends/formats/files.hpp"
#include "frontends/formats/json_graph/record.hpp"
#include "frontends/formats/name_table.hpp"

namespace satura {

inline constexpr int kJsonGraphVersion = 1;

// A JSON graph as its file lists it: names are not looked up yet, since nodes come in any order.
struct GraphDraft {
  // A mention is a number in `names`, or one of these. Any mention from kNumber on is kNumber + a place in `numbers`.
  static constexpr uint32_t kNumber = 1U << 31;
  static constexpr uint32_t kOmitted = kNumber - 1;
  static constexpr uint32_t kPlain = UINT32_MAX;

  struct Input {
    uint32_t name;
    Type type;
    Tensor fallback;
  };
  struct Stored {
    uint32_t name;
    Tensor value;
  };
  struct Details {
    Attributes attributes;
    std::shared_ptr<const Opaque> opaque;
    std::string op;  // of a node whose operator is not a standard one
    std::vector<GraphDraft> bodies;
    size_t captured = 0;
  };
  struct Node {
    const Operator* op = nullptr;
    uint32_t first_mention = 0;  // operands, then results
    uint32_t operand_count = 0;
    uint32_t result_count = 0;
    uint32_t details = kPlain;  // most nodes of a large graph have none
    bool side_effect = false;
  };

  std::span<const uint32_t> operands(const Node& node) const {
    return std::span(mentions).subspan(node.first_mention, node.operand_count);
  }
  std::span<const uint32_t> results(const Node& node) const {
    return std::span(mentions).subspan(node.first_mention + node.operand_count, node.result_count);
  }

  NameTable names;
  std::vector<Input> inputs;
  std::vector<Stored> parameters;
  std::vector<Stored> constants;
  std::vector<Node> nodes;
  std::vector<uint32_t> mentions;
  std::vector<JsonToken> numbers;
  std::vector<Details> details;
  std::vector<uint32_t> outputs;
  std::shared_ptr<const Origin> origin;
  std::string declarations;
};

// These throw Error.
GraphDraft read_draft(std::string text, const Folder& folder);
Graph link_draft(const GraphDraft& draft, const OperatorSet& operators);

}  // namespace satura
