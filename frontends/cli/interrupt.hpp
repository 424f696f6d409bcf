#pragma once

#include <csignal>

namespace satura::cli {

// While one of these lives, Ctrl-C only asks the work to stop, so that a command can still report what it has. A second
// Ctrl-C ends the program as usual. Pass `requested` as RunOptions::interrupted.
class Interrupt {
 public:
  Interrupt();
  Interrupt(const Interrupt&) = delete;
  Interrupt& operator=(const Interrupt&) = delete;
  ~Interrupt();

  static bool requested();

 private:
  struct sigaction previous_ {};
};

}  // namespace satura::cli
