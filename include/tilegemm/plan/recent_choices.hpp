// Choosing takes far longer than a call, so each thread remembers more choices than a large model has shapes.
#pragma once

#include "tilegemm/plan/option.hpp"

namespace tilegemm::detail {

class RecentChoices {
 public:
  struct Memo {
    const Candidate* list = nullptr;
    Request request;
    DeviceFacts facts;
    Choice choice;
  };

  RecentChoices() = default;
  RecentChoices(const RecentChoices&) = delete;
  RecentChoices& operator=(const RecentChoices&) = delete;

  // Another object's destructor may make a call after this, so the compiler must not drop the clearing.
  ~RecentChoices() {
    for (Memo* volatile& memo : memos_) {
      delete memo;
      memo = nullptr;
    }
  }

  // Finds the memo for this request, or else one to overwrite.
  Memo& find(const Candidate* list, const Request& request, const DeviceFacts& facts, bool& is_known) {
    const Shape& shape = request.shape;
    uint64_t hash = reinterpret_cast<uintptr_t>(list);
    for (const int size : {shape.m, shape.n, shape.k, shape.batches}) hash = (hash + size) * 0x9E3779B97F4A7C15U;
    Memo** const set = &memos_[(hash >> 32U) % sets * ways];
    for (int i = 0; i < ways; ++i) {
      if (set[i] == nullptr) return *(set[i] = new Memo);
      is_known = set[i]->list == list && set[i]->request == request && set[i]->facts == facts;
      if (is_known) return *set[i];
    }
    return *set[++overwritten_ % ways];
  }

 private:
  static constexpr int sets = 64;
  static constexpr int ways = 16;

  Memo* memos_[sets * ways] = {};
  unsigned overwritten_ = 0;
};

}  // namespace tilegemm::detail
