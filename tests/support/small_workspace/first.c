#include "first_gate.h"

int first;
