#include "second_gate.h"

int second;
