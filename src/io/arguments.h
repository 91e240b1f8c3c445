// Loading the tensors that a command names, where one file's type or shape follows from another's.
#pragma once

#include <optional>
#include <string>
#include <utility>

#include "linsparse/files/operands.h"
#include "linsparse/files/tensor_files.h"

namespace linsparse::files {

/// Whether an argument of `load_tensor` is a raw file, and one that does not name its type.
bool is_untyped(const std::string& argument);

/// An output that should have this type and shape, which a raw file takes where its name gives
/// none.
Tensor load_output(const std::string& argument, Dtype dtype, const Shape& shape);

/// The argument as a decimal number, if it is one.
std::optional<double> read_number(const std::string& argument);

/// Two tensors that should be alike. A raw file takes the other's type and shape where its name
/// gives none, and is float16 if neither has a type.
std::pair<Tensor, Tensor> load_alike(const std::string& first, const std::string& second);

/// Each is an argument of `load_tensor`.
struct OperandFiles {
  std::string x;
  std::string weight;
  std::string bias;  ///< Empty for none, which is a bias of zeros.
  std::string deq_scale;
  std::string index;            ///< Empty for a dense weight.
  std::optional<Index> k = {};  ///< Gives a raw x its shape.
  std::optional<Quantization> input = {};
};

/// Works out the type and shape of a raw file from the other operands, where it can.
Operands load_operands(const OperandFiles& files);

/// A multiplier for all columns, or an argument of `load_tensor`. A raw file's size and n tell
/// whether it holds words or float32.
Tensor load_deq_scale(const std::string& argument, std::optional<Index> n);

}  // namespace linsparse::files
