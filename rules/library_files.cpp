#include "rules/library_files.hpp"

#include <algorithm>

#include "rules/language/declare.hpp"

namespace satura {
namespace {

struct LibraryFile {
  std::string_view name;
  std::string_view text;
};

constexpr LibraryFile kLibraryFiles[] = {
#include "library.inc"
};

Definitions definitions_of_library(bool with_operators) {
  Definitions definitions;
  for (size_t i = 0; i < library_files().size(); ++i) {
    if (!with_operators && kLibraryFiles[i].name.find('/') != std::string_view::npos) continue;
    for (const Definition& definition : library_files()[i].definitions) definitions.add(definition);
  }
  return definitions;
}

}  // namespace

const std::vector<RuleFile>& library_files() {
  static const std::vector<RuleFile> files = [] {
    std::vector<RuleFile> parsed;
    for (const auto& [name, text] : kLibraryFiles) parsed.push_back(parse_rule_file(text, std::string(name)));
    return parsed;
  }();
  return files;
}

const Definitions& library_definitions() {
  static const Definitions shared = definitions_of_library(false);
  return shared;
}

const Definitions& all_library_definitions() {
  static const Definitions all = definitions_of_library(true);
  return all;
}

std::vector<Operator> standard_operator_table() {
  static const auto declarations = [] {
    std::vector<DeclarationSyntax> syntax;
    for (const RuleFile& file : library_files()) {
      syntax.insert(syntax.end(), file.declarations.begin(), file.declarations.end());
    }
    return declare_standard(syntax, all_library_definitions());
  }();
  std::vector<Operator> table(primitive_operators().begin(), primitive_operators().end());
  for (const auto& declaration : declarations) table.push_back(declaration->entry);
  std::ranges::sort(table, {}, &Operator::name);
  return table;
}

}  // namespace satura
