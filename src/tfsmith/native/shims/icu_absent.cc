// Parts of ICU that its other files refer to and no op reaches. Each would bring in many more.
#include <cstdlib>

#include "unicode/locid.h"
#include "ustrfmt.h"
#include "util.h"

const char* icu::Locale::getBaseName() const { std::abort(); }

icu::UnicodeString& icu::ICU_Utility::appendNumber(UnicodeString&, int32_t, int32_t, int32_t) {
  std::abort();
}

int32_t uprv_itou(UChar*, int32_t, uint32_t, uint32_t, int32_t) { std::abort(); }

U_CFUNC UBool utrace_cleanup() { return true; }
