// Compile-time rules, of which a faulty call is told exactly one.
#pragma once

// Rules stand in a row in a `template <bool Report, ...> constexpr bool` function, before its `return true;`. Callers
// ask with Report false, and only if that fails call again with true. A function whose static_assert has failed has no
// value, and a compiler that is asked for one goes on into both branches.
#define TILEGEMM_RULE(condition, message)         \
  if constexpr (!(condition)) {                   \
    static_assert(!Report, "tilegemm: " message); \
    return false;                                 \
  } else

// The rules of another such function, given its name and its other template arguments.
#define TILEGEMM_RULES(check, ...)              \
  if constexpr (!check<false, __VA_ARGS__>()) { \
    return check<Report, __VA_ARGS__>();        \
  } else
