#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "engine/ir/tensor.hpp"

// NumPy's .npy format, versions 1 to 3, in either byte order and in C or Fortran order. Everything here throws Error.
namespace satura {

// The tensor has the file's element type; the caller casts. Errors start with the path.
Tensor load_npy(const std::filesystem::path& path);
Tensor parse_npy(std::string_view bytes);
// Replaces the file at one stroke.
void save_npy(const Tensor& tensor, const std::filesystem::path& path);
// What comes before tensor.bytes() in its file.
std::string npy_header(const Tensor& tensor);

}  // namespace satura
