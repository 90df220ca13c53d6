// BlockGemm's sums and main loop on the simt and mma engines.
#pragma once

#include "tilegemm/tile/pipeline.cuh"

namespace tilegemm::detail {

template <class Shape, class Product>
class MultistageBlock : public Product {
  using Workers = Team<Shape::threads>;
  using Stages = Pipeline<Shape, Product, Workers>;

 public:
  static constexpr Target needs = Product::facts.needs;
  static constexpr int alignment = vector_bytes;
  static constexpr int shared_bytes = Stages::shared_bytes;

  TILEGEMM_DEVICE MultistageBlock() : Product(Workers::member()) {}

  // Adds the work's steps. The team has left the operands and the stages afterwards.
  template <class A, class B>
  TILEGEMM_DEVICE void accumulate(const A& a, const B& b, const Work& work, char* shared) {
    Stages::accumulate(a, b, work, *this, shared, [] {});
  }

  // The same for all the steps of two shared operands.
  template <class A, class B>
  TILEGEMM_DEVICE void accumulate(const A& a, const B& b) {
    Workers::sync();
    TILEGEMM_NO_UNROLL
    for (int step = 0; step < A::steps; ++step) {
      typename Product::Fragments fragments;
      TILEGEMM_UNROLL
      for (int part = 0; part < Product::parts; ++part) {
        this->read(fragments, a.tile(step), b.tile(step), part);
        this->multiply(fragments, part);
      }
    }
    Workers::sync();
  }
};

}  // namespace tilegemm::detail
