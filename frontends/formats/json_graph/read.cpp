#include <fmt/format.h>

#include <bit>
#include <optional>
#include <utility>

#include "frontends/formats/base64.hpp"
#include "frontends/formats/json.hpp"
#include "frontends/formats/json_graph/draft.hpp"
#include "frontends/formats/json_graph/values.hpp"
#include "frontends/formats/node_order.hpp"

namespace satura {
namespace {

// The parts of a graph. Those up to Outputs are lists, and are read an element at a time.
enum class Section : uint8_t { Operators, Inputs, Constants, Parameters, Nodes, Outputs, Version, Onnx, Comment };
constexpr std::string_view kSectionKeys[] = {"operators", "inputs",  "constants", "parameters",
                                             "nodes",     "outputs", "version",   "onnx"};

// Adds the elements of each section to a draft.
class Drafter {
 public:
  Drafter(GraphDraft& draft, const Folder& folder) : draft_(draft), folder_(folder) {}

  void add(Section section, JsonValue value) {
    switch (section) {
      case Section::Operators: return void(draft_.declarations.append(value.text()).append("\n"));
      case Section::Inputs: return add_input(value);
      case Section::Constants: return draft_.constants.push_back(stored(value));
      case Section::Parameters: return draft_.parameters.push_back(stored(value));
      case Section::Nodes: return add_node(value);
      case Section::Outputs: return draft_.outputs.push_back(name_of(value));
      case Section::Onnx: return set_origin(value);
      default: return;
    }
  }

 private:
  uint32_t name_of(JsonValue name) {
    if (name.text().empty()) name.refuse("a name");
    return draft_.names.intern(name.text());
  }

  uint32_t optional_name(JsonValue name) {
    return name.is(JsonKind::Null) || name.text().empty() ? GraphDraft::kOmitted : name_of(name);
  }

  uint32_t operand(JsonValue item) {
    if (item.is(JsonKind::String) || item.is(JsonKind::Null)) return optional_name(item);
    if (item.token().is_container()) item.refuse("a name or a number");
    draft_.numbers.push_back(item.token());
    return GraphDraft::kNumber + draft_.numbers.size() - 1;
  }

  void add_input(JsonValue input) {
    const auto [name, dtype, shape, fallback] = input.fields({"name", "dtype", "shape", "default"});
    draft_.inputs.push_back(
        {name_of(name), json_type(dtype, shape), fallback ? json_tensor(fallback, dtype, folder_) : Tensor()});
  }

  GraphDraft::Stored stored(JsonValue constant) {
    const auto [name, shape, data, dtype, file] = constant.fields({"name", "shape", "data", "dtype", "file"});
    return {name_of(name), json_tensor({dtype, shape, data, file}, folder_)};
  }

  void set_origin(JsonValue origin) {
    const auto [opset, model] = origin.fields({"opset", "model"});
    draft_.origin = std::make_shared<const Origin>(Origin{opset.integer(), model ? from_base64(model.text()) : ""});
  }

  void add_node(JsonValue record) {
    const auto [name, op, inputs, attrs, outputs, side_effect, opaque, domain, types, captures, onnx, bodies,
                captured] = record.fields({"name", "op", "inputs", "attrs", "outputs", "side_effect", "opaque",
                                           "domain", "types", "captures", "onnx", "bodies", "captured"});
    GraphDraft::Node node = with_mentions(inputs, name, outputs);
    node.side_effect = side_effect && side_effect.boolean();
    GraphDraft::Details details;
    if (opaque && opaque.boolean()) {
      Opaque made{domain ? std::string(domain.text()) : "", std::string(op.text())};
      if (attrs) made.attributes = json_attributes(attrs, nullptr, folder_);
      if (onnx) made.onnx = from_base64(onnx.text());
      describe_opaque(made, node, types, captures);
      node.side_effect = node.side_effect || node.result_count == 0 ||
                         (!onnx && !domain && may_have_side_effect(made.op_type, node.operand_count));
      details.opaque = std::make_shared<const Opaque>(std::move(made));
    } else if (domain || types || captures || onnx) {
      throw Error(R"("domain", "types", "captures" and "onnx" are only for a node with "opaque": true)");
    } else {
      node.op = table_operator(op.text());
      if (node.op == nullptr) details.op = op.text();
      if (bodies) bodies.for_each_item([&](JsonValue body) { details.bodies.push_back(body_draft(body)); });
      if (captured && captured.integer() < 0) captured.refuse("a count");
      if (captured) details.captured = captured.integer();
      if (attrs) details.attributes = json_attributes(attrs, node.op, folder_);
    }
    if ((bodies || captured) && details.op.empty())
      throw Error(R"("bodies" and "captured" are only for If, Loop and Scan)");
    if (node.op == nullptr || !details.attributes.empty()) {
      node.details = draft_.details.size();
      draft_.details.push_back(std::move(details));
    }
    draft_.nodes.push_back(node);
    require_node_limit(draft_.nodes.size());
  }

  GraphDraft::Node with_mentions(JsonValue inputs, JsonValue name, JsonValue outputs) {
    std::vector<uint32_t>& mentions = draft_.mentions;
    GraphDraft::Node node{.first_mention = static_cast<uint32_t>(mentions.size())};
    if (inputs) inputs.for_each_item([&](JsonValue item) { mentions.push_back(operand(item)); });
    node.operand_count = mentions.size() - node.first_mention;
    if (name && outputs) throw Error(R"(give either "name" or "outputs")");
    if (outputs) {
      outputs.for_each_item([&](JsonValue item) { mentions.push_back(optional_name(item)); });
    } else {
      mentions.push_back(name_of(name));
    }
    node.result_count = mentions.size() - node.first_mention - node.operand_count;
    return node;
  }

  static void describe_opaque(Opaque& opaque, const GraphDraft::Node& node, JsonValue types, JsonValue captures) {
    if (opaque.op_type.empty()) throw Error("\"op\" is empty");
    if (captures) captures.for_each_item([&](JsonValue name) { opaque.captures.emplace_back(name.text()); });
    if (opaque.captures.size() > node.operand_count) throw Error(R"(there are more "captures" than "inputs")");
    if (!types) return opaque.result_types.resize(node.result_count);
    types.for_each_item([&](JsonValue type) {
      const auto [dtype, shape] = type.fields({"dtype", "shape"});
      opaque.result_types.push_back(json_type(dtype, shape));
    });
    if (opaque.result_types.size() != node.result_count) throw Error("\"types\" needs one entry for each result");
  }

  GraphDraft body_draft(JsonValue body) const {
    GraphDraft draft;
    Drafter drafter(draft, folder_);
    const auto lists = body.fields({"inputs", "constants", "nodes", "outputs"});
    constexpr std::array kSections{Section::Inputs, Section::Constants, Section::Nodes, Section::Outputs};
    for (size_t i = 0; i < lists.size(); ++i) {
      if (lists[i]) lists[i].for_each_item([&](JsonValue item) { drafter.add(kSections[i], item); });
    }
    return draft;
  }

  // Null for an operator that is not standard, since its declaration may come later.
  const Operator* table_operator(std::string_view name) {
    const uint32_t id = operator_names_.intern(name);
    if (id == operators_.size()) operators_.push_back(find_operator(name));
    return operators_[id];
  }

  GraphDraft& draft_;
  const Folder& folder_;
  NameTable operator_names_;
  std::vector<const Operator*> operators_;
};

// Cuts the document into records. A fault is held back until the end, since a later "version" may explain it.
class SectionReader final : public JsonHandler {
 public:
  SectionReader(GraphDraft& draft, const Folder& folder) : drafter_(draft, folder) {}

  void null() override { scalar(JsonKind::Null, 0); }
  void boolean(bool value) override { scalar(JsonKind::Boolean, value ? 1 : 0); }
  void integer(int64_t value) override { scalar(JsonKind::Integer, value); }
  void large_integer(uint64_t value) override { scalar(JsonKind::LargeInteger, value); }
  void real(double value) override { scalar(JsonKind::Real, std::bit_cast<uint64_t>(value)); }
  void string(std::string_view value) override {
    record_.add_string(value);
    finish_value();
  }
  void begin_object() override {
    if (in_graph_ || record_.is_open()) return record_.open(JsonKind::Object);
    in_graph_ = true;
  }
  void begin_array() override {
    if (in_list_ || record_.is_open() || section_ > Section::Outputs) return record_.open(JsonKind::Array);
    in_list_ = true;
    position_ = 0;
  }
  void end_object() override { close(in_graph_); }
  void end_array() override { close(in_list_); }
  void key(std::string_view name) override {
    if (record_.is_open()) return record_.add_string(name);
    section_ = Section::Comment;
    hold_fault([&] {
      if (name == "root_eclasses" || name == "class_data") is_egraph_ = true;
      section_ = static_cast<Section>(index_of_key(name, kSectionKeys));
      if (section_ != Section::Comment && std::exchange(seen_[static_cast<size_t>(section_)], true)) {
        throw Error(fmt::format("the key \"{}\" appears twice", name));
      }
    });
  }

  void require_no_fault() const {
    if (is_egraph_) throw Error("this is an e-graph, not a graph; `satura extract` reads it");
    if (fault_) throw Error(*fault_);
    if (!seen_[static_cast<size_t>(Section::Outputs)])
      throw Error("\"outputs\" is missing; list the values to compute");
  }

 private:
  template <class Action>
  void hold_fault(Action&& action) {
    try {
      action();
    } catch (const Error& error) {
      if (!fault_) fault_ = error.what();
    }
  }

  void scalar(JsonKind kind, uint64_t bits) {
    record_.add(kind, bits);
    finish_value();
  }

  void close(bool& outer) {
    if (record_.is_open()) {
      record_.close();
      finish_value();
    } else {
      outer = false;
    }
  }

  void finish_value() {
    if (record_.is_open()) return;
    if (!in_graph_) {
      fault_ = R"(a graph is an object, as in {"inputs": [...], "nodes": [...], "outputs": [...]})";
    } else if (section_ != Section::Comment) {
      const JsonValue value = record_.value(kSectionKeys[static_cast<size_t>(section_)]);
      if (section_ == Section::Version) require_version(value);
      if (!fault_) hold_fault([&] { add(value); });
    }
    record_.clear();
    ++position_;
  }

  static void require_version(JsonValue version) {
    if (version.is(JsonKind::Null) || version.real() == kJsonGraphVersion) return;
    if (!(version.real() > kJsonGraphVersion)) version.refuse("1");
    throw Error(
        fmt::format("this graph is in version {} of the format, and this release reads version {}; "
                    "use a newer Satura",
                    version.real(), kJsonGraphVersion));
  }

  void add(JsonValue value) {
    if (!in_list_ && value.is(JsonKind::Null)) return;
    if (!in_list_ && section_ <= Section::Outputs) value.refuse("a list");
    try {
      drafter_.add(section_, value);
    } catch (const Error& error) {
      throw error.at(place_of(value));
    }
  }

  // As in `node "h"`, or `nodes[3]` for one with no name.
  std::string place_of(JsonValue value) const {
    const std::string_view list = kSectionKeys[static_cast<size_t>(section_)];
    if (!in_list_) return std::string(list);
    std::string place = fmt::format("{}[{}]", list, position_);
    if (!value.is(JsonKind::Object)) return place;
    value.for_each_member([&](std::string_view key, JsonValue name) {
      if (key != "name" || !name.is(JsonKind::String)) return;
      place = fmt::format("{} \"{:.200}\"", list.substr(0, list.size() - 1), name.text());
    });
    return place;
  }

  Drafter drafter_;
  JsonRecord record_;
  Section section_ = Section::Comment;
  std::array<bool, std::size(kSectionKeys)> seen_{};
  bool in_graph_ = false;
  bool in_list_ = false;
  bool is_egraph_ = false;
  size_t position_ = 0;
  std::optional<std::string> fault_;
};

}  // namespace

GraphDraft read_draft(std::string text, const Folder& folder) {
  GraphDraft draft;
  SectionReader reader(draft, folder);
  read_json(std::move(text), reader);
  reader.require_no_fault();
  return draft;
}

}  // namespace satura
