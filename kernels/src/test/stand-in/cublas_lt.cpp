// cuBLASLt's product as a plain loop. The numbers are those of cublasLt.h.
#include <cstdint>
#include <cstring>
#include <map>

#include "bfloat16.h"
#include "stand_in.h"

using namespace stand_in;

namespace {

enum Status { SUCCESS = 0, NOT_INITIALIZED = 1, INVALID_VALUE = 7, EXECUTION_FAILED = 13, NOT_SUPPORTED = 15 };
enum Type { R_32F = 0, R_16BF = 14 };
enum Compute { COMPUTE_32F = 68, COMPUTE_32F_FAST_TF32 = 77 };
enum { TRANSA = 3, TRANSB = 4, EPILOGUE = 7, BIAS_POINTER = 8, EPILOGUE_BIAS = 4 };
enum { MAX_WORKSPACE_BYTES = 1, REDUCTION_SCHEME_MASK = 3, MIN_ALIGNMENT_A_BYTES = 5, SUMS_IN_COMPUTE_TYPE = 2 };

constexpr size_t WORKSPACE = 1000;

struct Attributes {
  int compute;
  std::map<int, uint64_t> values;

  uint64_t get(int attribute, uint64_t otherwise = 0) const {
    return values.count(attribute) ? values.at(attribute) : otherwise;
  }

  int set(int attribute, const void* value, size_t size, int wideAttribute) {
    if (size != (attribute == wideAttribute ? 8 : 4)) return INVALID_VALUE;
    memcpy(&(values[attribute] = 0), value, size);
    return SUCCESS;
  }
};

// A column-major matrix.
struct Layout {
  int type;
  uint64_t rows, columns, leading;

  size_t width() const { return type == R_16BF ? 2 : 4; }

  char* bytes(CUdeviceptr address) const { return hostBytes(address, ((columns - 1) * leading + rows) * width()); }

  float get(const char* bytes, size_t row, size_t column, unsigned mask = ~0u) const {
    unsigned bits = 0;
    memcpy(reinterpret_cast<char*>(&bits + 1) - width(), bytes + (column * leading + row) * width(), width());
    bits &= mask;
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
  }

  void put(char* bytes, size_t row, size_t column, float value) const {
    const unsigned half = nearestBfloat16(value);
    memcpy(bytes + (column * leading + row) * width(), type == R_16BF ? (const void*)&half : &value, width());
  }
};

// The algorithm here only remembers the alignments that it was promised.
struct Heuristic {
  uint64_t algorithm[8];
  size_t workspace;
};

template <class T>
int create(T** made, const T& value) {
  *made = new T(value);
  return SUCCESS;
}

template <class T>
int destroy(T* made) {
  delete made;
  return SUCCESS;
}

}  // namespace

extern "C" {

int cublasLtCreate(void** handle) {
  const Call call;
  *handle = call.context;
  return call.status == CUDA_SUCCESS ? SUCCESS : NOT_INITIALIZED;
}

int cublasLtDestroy(void*) { return SUCCESS; }

int cublasLtMatmulDescCreate(void** made, int compute, int scale) {
  if (scale != R_32F || (compute != COMPUTE_32F && compute != COMPUTE_32F_FAST_TF32)) return INVALID_VALUE;
  return create((Attributes**)made, {compute, {}});
}

int cublasLtMatmulDescDestroy(void* made) { return destroy((Attributes*)made); }

int cublasLtMatmulDescSetAttribute(void* made, int attribute, const void* value, size_t size) {
  return ((Attributes*)made)->set(attribute, value, size, BIAS_POINTER);
}

int cublasLtMatmulPreferenceCreate(void** made) { return create((Attributes**)made, {}); }

int cublasLtMatmulPreferenceDestroy(void* made) { return destroy((Attributes*)made); }

int cublasLtMatmulPreferenceSetAttribute(void* made, int attribute, const void* value, size_t size) {
  return ((Attributes*)made)->set(attribute, value, size, MAX_WORKSPACE_BYTES);
}

int cublasLtMatrixLayoutCreate(void** made, int type, uint64_t rows, uint64_t columns, int64_t leading) {
  if ((type != R_32F && type != R_16BF) || leading < (int64_t)rows) return INVALID_VALUE;
  return create((Layout**)made, {type, rows, columns, (uint64_t)leading});
}

int cublasLtMatrixLayoutDestroy(void* made) { return destroy((Layout*)made); }

int cublasLtMatmulAlgoGetHeuristic(void*, const void*, const void* aLayout, const void* bLayout, const void* cLayout,
                                   const void* dLayout, const void* wishes, int, void* results, int* found) {
  const int a = ((const Layout*)aLayout)->type, d = ((const Layout*)dLayout)->type;
  if (a != ((const Layout*)bLayout)->type || d != ((const Layout*)cLayout)->type || (a == R_32F && d != R_32F)) {
    return NOT_SUPPORTED;
  }
  const Attributes& preference = *(const Attributes*)wishes;
  if (preference.get(REDUCTION_SCHEME_MASK, 7) & ~SUMS_IN_COMPUTE_TYPE) {
    complain(CUDA_ERROR_INVALID_VALUE, "cuBLASLt may round the parts of a sum");
    return INVALID_VALUE;
  }
  Heuristic& result = *(Heuristic*)results;
  for (int i = 0; i < 4; i++) result.algorithm[i] = preference.get(MIN_ALIGNMENT_A_BYTES + i, 256);
  result.workspace = WORKSPACE;
  *found = preference.get(MAX_WORKSPACE_BYTES) >= WORKSPACE;
  return SUCCESS;
}

int cublasLtMatmul(void* handle, const void* description, const float* alphaAt, CUdeviceptr aAt, const void* aLayout,
                   CUdeviceptr bAt, const void* bLayout, const float* betaAt, CUdeviceptr cAt, const void* cLayout,
                   CUdeviceptr dAt, const void* dLayout, const uint64_t* alignments, CUdeviceptr workspace,
                   size_t workspaceBytes, CUstream stream) {
  const Call call;
  if (call.status != CUDA_SUCCESS || handle != call.context) return EXECUTION_FAILED;
  const Attributes op = *(const Attributes*)description;
  const Layout a = *(const Layout*)aLayout, b = *(const Layout*)bLayout;
  const Layout c = *(const Layout*)cLayout, d = *(const Layout*)dLayout, bias = {d.type, d.rows, 1, d.rows};
  const bool turnsA = op.get(TRANSA), turnsB = op.get(TRANSB), addsBias = op.get(EPILOGUE) == EPILOGUE_BIAS;
  const size_t depth = turnsA ? a.rows : a.columns;
  if (d.rows != (turnsA ? a.columns : a.rows) || d.columns != (turnsB ? b.rows : b.columns) ||
      depth != (turnsB ? b.columns : b.rows) || aAt % alignments[0] || bAt % alignments[1] ||
      cAt % alignments[2] || dAt % alignments[3] || workspace % 256 || workspaceBytes < WORKSPACE) {
    return INVALID_VALUE;
  }
  const float alpha = *alphaAt, beta = *betaAt;
  const unsigned mask = op.compute == COMPUTE_32F_FAST_TF32 ? ~0x1FFFu : ~0u;
  const CUresult status = enqueue(stream, [=] {
    char *p = a.bytes(aAt), *q = b.bytes(bAt), *r = c.bytes(cAt), *y = d.bytes(dAt);
    char *terms = bias.bytes(op.get(BIAS_POINTER)), *scratch = hostBytes(workspace, WORKSPACE);
    if (!p || !q || !r || !y || !scratch || (addsBias && !terms)) return CUDA_ERROR_ILLEGAL_ADDRESS;
    memset(scratch, 0xFF, WORKSPACE);
    for (size_t i = 0; i < d.rows * d.columns; i++) {
      const size_t row = i % d.rows, column = i / d.rows;
      double sum = 0;
      for (size_t k = 0; k < depth; k++) {
        sum += (double)(turnsA ? a.get(p, k, row, mask) : a.get(p, row, k, mask)) *
               (turnsB ? b.get(q, column, k, mask) : b.get(q, k, column, mask));
      }
      const float extra = (beta == 0 ? 0 : beta * c.get(r, row, column)) + (addsBias ? bias.get(terms, row, 0) : 0);
      d.put(y, row, column, alpha * sum + extra);
    }
    return CUDA_SUCCESS;
  });
  return status == CUDA_SUCCESS ? SUCCESS : EXECUTION_FAILED;
}
}
