// A library with std::string in its interface or, with -DCLIENT, a program that calls it.
#include <string>

namespace lib {
std::string greet(const std::string& name);
}

#ifdef CLIENT
int main() { return lib::greet("you").empty(); }
#else
std::string lib::greet(const std::string& name) { return "hello " + name; }
#endif
