// Rules for a call's types and policy. A faulty call hears only of the first rule that it breaks.
#pragma once

namespace tilegemm::detail {

// The first rule that is broken, if any.
struct Flaw {
  int rule = 0;
  const char* message = nullptr;

  constexpr explicit operator bool() const { return rule != 0; }
};

}  // namespace tilegemm::detail

// Rules on values stand in a row in a `template <int Report> constexpr Flaw` function. With a Report of 0 it finds the
// flaw, at compile time or at run time. Naming it again with the flaw's rule for Report makes that a compile error.
#define TILEGEMM_RULE(condition, message)                                   \
  static_assert(Report != TILEGEMM_RULE_ID(message), "tilegemm: " message); \
  if (!(condition)) return ::tilegemm::detail::Flaw {                       \
      TILEGEMM_RULE_ID(message), message                                    \
    }

#define TILEGEMM_RULE_ID(message) (static_cast<int>(sizeof(message)) * 4096 + __LINE__)

// Applies the rules of another such function, given a call of it.
#define TILEGEMM_RULES(...) \
  if (const ::tilegemm::detail::Flaw flaw = __VA_ARGS__) return flaw

// Rules on a user's own types stand in a row in a `template <bool Report, ...> constexpr bool` function, before its
// `return true;`. Callers ask with Report false, and only if that fails call again with true. A function whose
// static_assert has failed has no value, and a compiler that is asked for one goes on into both branches.
#define TILEGEMM_TYPE_RULE(condition, message)    \
  if constexpr (!(condition)) {                   \
    static_assert(!Report, "tilegemm: " message); \
    return false;                                 \
  } else
