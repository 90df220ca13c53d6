// Values by their keys, for the life of the process. It has no lock, so no thread waits for another and a fork is safe.
#pragma once

#include <atomic>
#include <cstddef>
#include <utility>

#include "tilegemm/core/signature.hpp"

namespace tilegemm::detail {

template <class Key, class Value>
class Registry {
 public:
  // The key may be anything that compares with a Key. Null if it is not there.
  [[nodiscard]] const Value* find(size_t hash, const auto& key) const {
    for (const Node* node = buckets_[hash % size].load(std::memory_order_acquire); node != nullptr; node = node->next) {
      if (node->hash == hash && node->key == key) return &node->value;
    }
    return nullptr;
  }

  // Threads that race may each add one.
  const Value& add(size_t hash, Key key, Value value) {
    std::atomic<const Node*>& bucket = buckets_[hash % size];
    auto* const node = new Node{hash, bucket.load(), std::move(key), std::move(value)};
    while (!bucket.compare_exchange_weak(node->next, node)) {
    }
    return node->value;
  }

 private:
  struct Node {
    size_t hash;
    const Node* next;
    Key key;
    Value value;
  };

  static constexpr size_t size = 509;

  std::atomic<const Node*> buckets_[size] = {};
};

// Hashes numbers and enumerations.
template <class... Numbers>
constexpr size_t hash_of(Numbers... numbers) {
  size_t hash = 0;
  ((hash = hash * 1000003 + static_cast<size_t>(numbers)), ...);
  return hash;
}

inline size_t hash_of_signature(const Signature& s) {
  return hash_of(s.a.element, s.b.element, s.a.block_depth, s.b.block_depth, s.a_major, s.b_major, s.out, s.cut,
                 s.masked, s.c.format.element, s.epilogue.arithmetic);
}

}  // namespace tilegemm::detail
