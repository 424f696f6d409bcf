#pragma once

#include <string>
#include <string_view>

namespace satura {

std::string to_base64(std::string_view bytes);
// Throws Error.
std::string from_base64(std::string_view text);

}  // namespace satura
