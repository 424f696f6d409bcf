#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace CLI {
class App;
}

namespace satura::cli {

// Declares a command's arguments. It hides CLI11, which is slow to compile, from the commands' own sources.
// A name without dashes is positional.
class Flags {
 public:
  explicit Flags(CLI::App& app) : app_(app) {}

  void required(const std::string& name, std::string& value, const std::string& help);
  void option(const std::string& name, std::string& value, const std::string& help);
  void choice(const std::string& name, std::string& value, const std::vector<std::string>& choices,
              const std::string& help);
  // Numbers may not be negative.
  void option(const std::string& name, std::optional<int64_t>& value, const std::string& help);
  void option(const std::string& name, std::optional<double>& value, const std::string& help);
  // May be repeated; takes `count` words each time.
  void repeated(const std::string& name, std::vector<std::string>& values, const std::string& help, int count = 1);
  void toggle(const std::string& name, bool& value, const std::string& help);

 private:
  CLI::App& app_;
};

// Returns the exit status: 0 done, 1 a check failed. Bad input is thrown as Error.
using Action = std::function<int()>;

// Defining one of these at namespace scope adds a command to the program.
struct Command {
  // `name` may be two words, as in "rules check". `declare` declares the flags, and returns what to do with them.
  Command(std::string name, std::string summary, std::string example, Action (*declare)(Flags&));

  std::string name;
  std::string summary;
  std::string example;
  Action (*declare)(Flags&);
};

}  // namespace satura::cli
