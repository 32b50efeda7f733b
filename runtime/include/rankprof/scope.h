/* What the macros of TAU.h need in C++. Include that, not this. */
#ifndef RANKPROF_SCOPE_H
#define RANKPROF_SCOPE_H

/* Programs include TAU.h from within extern "C" too. */
extern "C++" {

#include <list>
#include <map>
#include <string>
#include <typeinfo>
#include <utility>
#include <vector>

#ifdef __GNUC__
#include <cxxabi.h>
#define RANKPROF_INLINE inline __attribute__((__always_inline__, __no_instrument_function__))
#else
#define RANKPROF_INLINE inline
#endif

/* TAU's header does this, and programs have come to rely on it. */
using namespace std;

class rankprof_scope {
  public:
    RANKPROF_INLINE explicit rankprof_scope(void *rankprof_timer) : timer_(rankprof_timer) {
        rankprof_start(timer_);
    }
    RANKPROF_INLINE ~rankprof_scope() { rankprof_end_scope(timer_); }

  private:
    rankprof_scope(const rankprof_scope &);
    rankprof_scope &operator=(const rankprof_scope &);
    void *timer_;
};

RANKPROF_INLINE const char *rankprof_text(const char *rankprof_name) { return rankprof_name; }
RANKPROF_INLINE const char *rankprof_text(const std::string &rankprof_name) {
    return rankprof_name.c_str();
}
#define RANKPROF_TEXT(text) rankprof_text(text)

RANKPROF_INLINE std::string rankprof_type_name(const char *rankprof_mangled) {
#ifdef __GNUC__
    char *rankprof_plain = abi::__cxa_demangle(rankprof_mangled, NULL, NULL, NULL);
    std::string rankprof_name(rankprof_plain ? rankprof_plain : rankprof_mangled);
    free(rankprof_plain);
    return rankprof_name;
#else
    return rankprof_mangled;
#endif
}
}

#endif
