// model.h's functions, exported for ctypes.
#define TFSMITH_API __attribute__((visibility("default")))
#include "native/model/model.h"
