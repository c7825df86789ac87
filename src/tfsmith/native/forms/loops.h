// A whole form. Its file names the instruction set, defines kName, kLanes and kPanelVectors in an
// unnamed namespace, and includes this there. Nothing here may call a function from elsewhere that
// takes a vector, or define one that another file could come to call.

// Arrays of vectors stay in registers only if every loop over them is unrolled.
#define TFSMITH_UNROLL _Pragma("clang loop unroll(full)")
#define TFSMITH_NO_UNROLL _Pragma("clang loop unroll(disable)")
#define TFSMITH_LAMBDA __attribute__((always_inline))
#define TFSMITH_INLINE inline __attribute__((always_inline))

// Wide vectors are passed only to functions that are inlined.
#pragma clang diagnostic ignored "-Wpsabi"

#include "vector.h"
// These use that.
#include "functions.h"
#include "lines.h"
#include "squares.h"
#include "steps.h"
#include "tile.h"

constexpr Form kForm = {kName,       kLanes, kPanelVectors, Multiply<>, Depthwise,   MaxPool,
                        AveragePool, Resize, SumColumns,    WinogradIn, WinogradOut, RunStep};
