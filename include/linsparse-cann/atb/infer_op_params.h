// The parameters of the ATB operations that are emulated. Every `rsv` byte must stay zero.
#pragma once

#include "atb/types.h"

namespace atb {
namespace infer {

/// Takes x, the compressed weight, bias, deqScale and compressIdx. Only the defaults are allowed.
struct LinearSparseParam {
  bool transposeA = false;
  bool transposeB = true;
  uint32_t tilingK = 8;
  uint32_t tilingN = 8;
  uint8_t rsv[12] = {0};
};

/// Takes x, a dense int8 weight, bias and deqScale. Set `outDataType` to `ACL_FLOAT16`; `quantMode`
/// may be `PER_CHANNEL`, and the rest must keep their defaults.
struct LinearParam {
  enum MatmulType : uint8_t { MATMUL_UNDEFINED = 0, MATMUL_EIN_SUM = 1 };
  enum QuantMode : uint8_t { QUANT_UNDEFINED = 0, PER_CHANNEL = 1, PER_TOKEN = 2 };

  bool transposeA = false;
  bool transposeB = true;
  bool hasBias = true;
  aclDataType outDataType = ACL_DT_UNDEFINED;
  bool enAccum = false;
  MatmulType matmulType = MATMUL_UNDEFINED;
  QuantMode quantMode = QUANT_UNDEFINED;
  uint8_t rsv[21] = {0};
};

/// `ELEWISE_CAST` converts x to `outTensorType`. `ELEWISE_QUANT_PER_CHANNEL` takes float16 x, a
/// scale and an offset, and gives int8. Neither reads `quantParam` or `mulsParam`.
struct ElewiseParam {
  enum ElewiseType : int {
    ELEWISE_UNDEFINED = 0,
    ELEWISE_CAST = 1,
    ELEWISE_QUANT = 6,  ///< A 310P refuses it.
    ELEWISE_QUANT_PER_CHANNEL = 17,
  };
  struct QuantParam {
    float inputScale = 1.0F;
    bool asymmetric = false;
    int inputOffset = 0;
    uint8_t rsv[20] = {0};
  };
  struct MulsParam {
    float varAttr = 0.0F;
    uint8_t rsv[12] = {0};
  };

  ElewiseType elewiseType = ELEWISE_UNDEFINED;
  QuantParam quantParam;
  MulsParam mulsParam;
  aclDataType outTensorType = ACL_DT_UNDEFINED;
  uint8_t rsv[8] = {0};
};

/// `ND_TO_FRACTAL_NZ` rearranges an int8 or float16 matrix. It does not read `outCrops`.
struct TransdataParam {
  enum TransdataType : int { UNDEFINED = 0, ND_TO_FRACTAL_NZ = 2 };

  TransdataType transdataType = UNDEFINED;
  SVector<int64_t> outCrops = {0, 0};
  uint8_t rsv[8] = {0};
};

}  // namespace infer
}  // namespace atb
