// Says how the library was compiled.
extern "C" const char* HowBuilt();
