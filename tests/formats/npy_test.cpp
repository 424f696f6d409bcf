#include "frontends/formats/npy.hpp"

#include "frontends/formats/stored_tensor.hpp"
#include "tests/formats/helpers.hpp"

namespace satura::testing {
namespace {

std::string npy_file(const std::string& descr, const std::string& order, const std::string& shape,
                     std::string_view data, char version = 1) {
  const std::string header = "{'descr': " + descr + ", 'fortran_order': " + order + ", 'shape': " + shape + ", }\n";
  std::string length(version == 1 ? 2 : 4, '\0');
  length[0] = static_cast<char>(header.size());
  return "\x93NUMPY" + std::string{version, 0} + length + header + std::string(data);
}

}  // namespace

TEST_CASE("arrays of every type and rank survive a file") {
  const TestFolder folder;
  for (const DType dtype : {DType::Float32, DType::Float64, DType::Float16, DType::Int8, DType::UInt16, DType::Int32,
                            DType::Int64, DType::UInt64, DType::Bool}) {
    for (const Shape& shape : {Shape{}, Shape{3}, Shape{0, 2}, Shape{2, 1, 3}}) {
      const Tensor tensor = counting(shape).cast(dtype);
      save_npy(tensor, folder / "a.npy");
      CHECK(load_npy(folder / "a.npy") == tensor);
      CHECK(npy_header(tensor).size() % 64 == 0);
    }
  }
}

TEST_CASE("arrays may be big-endian, in Fortran order, and of any version") {
  using namespace std::string_view_literals;
  CHECK(parse_npy(npy_file("'>i4'", "False", "(2,)", "\0\0\0\1\0\0\1\0"sv)) == Tensor::of<int32_t>({2}, {1, 256}));
  const Tensor stored = counting({12});
  for (const char version : {1, 2, 3}) {
    CHECK(parse_npy(npy_file("'<f4'", "True", "(2L, 3L, 2L)", bytes_of(stored), version)) ==
          Tensor::of<float>({2, 3, 2}, {0, 6, 2, 8, 4, 10, 1, 7, 3, 9, 5, 11}));
  }
  CHECK(parse_npy(npy_file("'|b1'", "False", "(2,)", "\0\xFF"sv)) == Tensor::of<bool>({2}, {false, true}));
}

TEST_CASE("broken arrays are refused before anything is allocated") {
  CHECK_REFUSED(parse_npy(""), "empty");
  CHECK_REFUSED(parse_npy("1, 2, 3, 4"), "not an .npy file");
  CHECK_REFUSED(parse_npy("PK\x03\x04 more"), ".npz");
  CHECK_REFUSED(parse_npy(npy_file("'<f4'", "False", "(1,)", "abcd", 4)), "version 4");
  CHECK_REFUSED(parse_npy(npy_file("'<f4'", "False", "(60000000000,)", "abcd")), "cut short");
  CHECK_REFUSED(parse_npy(npy_file("'<f4'", "False", "(4294967296, 4294967296)", "")), "limit");
  CHECK_REFUSED(parse_npy(npy_file("'<f4'", "False", "(-1,)", "")), "negative");
  CHECK_REFUSED(parse_npy(npy_file("'<f4'", "False", "(1;)", "")), "shape");
  CHECK_REFUSED(parse_npy(npy_file("'<f4'", "False", "()", "abcdef")), "2 bytes follow");
  CHECK_REFUSED(parse_npy(npy_file("'|O'", "False", "()", "")), "'|O' is not supported");
  CHECK_REFUSED(parse_npy(npy_file("[('a', '<f4')]", "False", "()", "")), "structured");
}

}  // namespace satura::testing
