// A callable that an ordinary function can take. It must not outlive what it refers to.
#pragma once

#include <type_traits>

namespace tilegemm::detail {

template <class Type>
class FunctionRef;

template <class Result, class... Parameters>
class FunctionRef<Result(Parameters...)> {
 public:
  template <class Callable>
    requires std::is_class_v<Callable>
  FunctionRef(const Callable& callable)
      : callable_(&callable), call_([](const void* erased, Parameters... arguments) -> Result {
          return (*static_cast<const Callable*>(erased))(arguments...);
        }) {}

  FunctionRef(Result (*function)(Parameters...))
      : callable_(reinterpret_cast<const void*>(function)), call_([](const void* erased, Parameters... arguments) {
          return reinterpret_cast<decltype(function)>(const_cast<void*>(erased))(arguments...);
        }) {}

  Result operator()(Parameters... arguments) const { return call_(callable_, arguments...); }

 private:
  const void* callable_;
  Result (*call_)(const void*, Parameters...);
};

}  // namespace tilegemm::detail
