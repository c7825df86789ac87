#include "first_gate.h"

int answer(void) { return 42; }
