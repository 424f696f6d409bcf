#include "frontends/python/native/watch.hpp"

namespace satura::python {

thread_local const Watch* Watch::current_ = nullptr;

Watch::Watch(nb::handle progress) : outer_(current_), progress_(progress) { current_ = this; }
Watch::~Watch() { current_ = outer_; }

bool Watch::interrupted() {
  // Taking the GIL from a busy thread costs 5 ms.
  constexpr std::chrono::milliseconds kBetweenLooks(100);
  if (current_ == nullptr) return false;
  if (const auto now = std::chrono::steady_clock::now(); now - current_->last_look_ > kBetweenLooks) {
    current_->last_look_ = now;
    current_->in_python([] {
      if (PyErr_CheckSignals() != 0) throw nb::python_error();
    });
  }
  return current_->raised_ != nullptr;
}

void Watch::throw_if_interrupted() {
  if (interrupted()) std::rethrow_exception(current_->raised_);
}

}  // namespace satura::python
