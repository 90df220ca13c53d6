// Decides how a call of a PyTorch operator is made. It asks PyTorch through Python's interface, so it links nothing.
#pragma once

#include "array.hpp"

namespace native {

enum class Route {
  direct,
  with_gradient,  // directly too, but inside an autograd.Function
  dispatched,
};

class Router {
 public:
  // A watcher returns something true while it traces or transforms the operators that run.
  Router(nb::object tensor, nb::object parameter, nb::tuple watchers, nb::object is_grad_enabled)
      : tensor_(std::move(tensor)),
        parameter_(std::move(parameter)),
        watchers_(std::move(watchers)),
        is_grad_enabled_(std::move(is_grad_enabled)) {}

  [[nodiscard]] bool is_observed() const {
    for (const nb::handle watcher : watchers_) {
      if (is_true(watcher())) return true;
    }
    return false;
  }

  // Whether it is a tensor on a GPU whose memory holds its values.
  [[nodiscard]] bool is_plain(nb::handle x) const {
    if (!has_plain_type(x) || !is_true(x.attr(is_cuda_))) return false;
    try {
      const Array array(x);
      // A tensor of zeros may have no memory.
      if (array.data() == nullptr || (array.is_complex() && is_true(x.attr(is_conj_)()))) return false;
    } catch (const nb::python_error& error) {
      // Sparse, nested and batched tensors are not described by strides.
      if (!error.matches(PyExc_Exception)) throw;
      return false;
    }
    return !is_true(x.attr(is_neg_)());
  }

  [[nodiscard]] Route route(const nb::tuple& inputs) const {
    if (is_observed()) return Route::dispatched;
    bool is_tracked = false;
    for (const nb::handle x : inputs) {
      if (PyType_IsSubtype(Py_TYPE(x.ptr()), reinterpret_cast<PyTypeObject*>(tensor_.ptr())) == 0) continue;
      if (!is_plain(x)) return Route::dispatched;
      is_tracked = is_tracked || is_true(x.attr(requires_grad_));
    }
    return is_tracked && is_true(is_grad_enabled_()) ? Route::with_gradient : Route::direct;
  }

 private:
  static bool is_true(nb::handle x) { return static_cast<bool>(nb::bool_(x)); }

  [[nodiscard]] bool has_plain_type(nb::handle x) const { return x.type().is(tensor_) || x.type().is(parameter_); }

  nb::object tensor_;
  nb::object parameter_;
  nb::tuple watchers_;
  nb::object is_grad_enabled_;
  nb::handle is_cuda_ = interned("is_cuda");
  nb::handle is_conj_ = interned("is_conj");
  nb::handle is_neg_ = interned("is_neg");
  nb::handle requires_grad_ = interned("requires_grad");
};

}  // namespace native
