#include "absent_header.h"
