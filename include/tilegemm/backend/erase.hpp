// Erases the types of a call. What they said is left in a CallSpec and a LinkList.
#pragma once

#include "tilegemm/core/call.hpp"
#include "tilegemm/epilogue/add.hpp"
#include "tilegemm/epilogue/link_rules.hpp"

namespace tilegemm::detail {

// Takes a view that is not interleaved.
template <AnyView V>
ErasedMatrix erase_matrix(char name, const V& view) {
  if constexpr (!HasScales<V>) {
    return {erase(name, view)};
  } else if constexpr (V::has_zeros) {
    return {erase(name, view.values), erase(name, view.scales), erase(name, view.zeros)};
  } else {
    return {erase(name, view.values), erase(name, view.scales)};
  }
}

template <class... Left, class... Right>
LinkList<Left..., Right...> joined(LinkList<Left...>, LinkList<Right...>);

template <class Epilogue>
struct LinksOf : std::type_identity<LinkList<Epilogue>> {};
template <>
struct LinksOf<epilogue::Identity> : std::type_identity<LinkList<>> {};
template <class First, class Second>
struct LinksOf<ChainEpilogue<First, Second>>
    : std::type_identity<decltype(joined(typename LinksOf<First>::type{}, typename LinksOf<Second>::type{}))> {};

// There is one more at the end, since an array cannot be empty.
template <class Links>
inline constexpr LinkSpec link_specs[1] = {};
template <class... Links>
inline constexpr LinkSpec link_specs<LinkList<Links...>>[sizeof...(Links) + 1] = {link_spec<Links>...};

template <class T>
Bytes bytes_at(const T* object) {
  return {object, bytes_of<T>, alignof(T)};
}

// Writes the links from `next` on, and returns their end. X is the type of the numbers that they see.
template <class X, class Functor>
Link* erase_links(const Functor& functor, Link* next) {
  constexpr LinkSpec spec = link_spec<Functor>;
  if constexpr (spec.kind == LinkKind::identity) return next;
  next->spec = spec;
  if constexpr (spec.has_vector()) {
    next->pointee = bytes_at(functor.values);
    next->batch_stride = functor.batch_stride;
  } else if constexpr (spec.kind == LinkKind::scale) {
    next->pointee = bytes_at(functor.factor);
    next->conjugates_factor = functor.conjugated;
  } else if constexpr (spec.kind == LinkKind::add) {
    next->view = erase('D', functor.view);
    next->scale = functor.scale;
  } else if constexpr (spec.kind == LinkKind::scaled_add) {
    erase_links<X>(functor.add, next);
    erase_links<X>(functor.scale, next);
    next->spec = spec;
  } else if constexpr (spec.kind == LinkKind::clamp) {
    next->low = functor.low;
    next->high = functor.high;
  } else if constexpr (spec.kind == LinkKind::store) {
    next->view = erase('S', functor.view);
  } else if constexpr (spec.reduces()) {
    next->functor = bytes_at(&functor.op);
    next->pointee = bytes_at(functor.out);
    next->batch_stride = functor.batch_stride;
    next->state_bytes = bytes_of<StateOf<decltype(functor.op), X>>;
  } else {
    next->functor = bytes_at(__builtin_addressof(functor));
  }
  return next + 1;
}

template <class X, class First, class Second>
Link* erase_links(const ChainEpilogue<First, Second>& chain, Link* next) {
  return erase_links<X>(chain.second, erase_links<X>(chain.first, next));
}

template <class A, class B, class C, class Epilogue>
inline constexpr CallSpec call_spec{spec_of<A>, spec_of<B>, spec_of<C>, chain_facts<Epilogue>};

// Returns use(the Call).
template <class X, class A, class B, class C, class Epilogue, class Use>
auto with_call(const A& a, const B& b, const C& c, const Options& options, const Epilogue& functor, const Use& use) {
  constexpr int count = chain_facts<Epilogue>.links;
  Link links[max(count, 1)];
  erase_links<X>(functor, links);
  if constexpr (is_interleaved<B>) {
    ErasedMatrix odd = erase_matrix('B', b.odd);
    Call call{erase_matrix('A', a), erase_matrix('B', b.even), erase_matrix('C', c), options, {links, count}, &odd};
    return use(call);
  } else {
    Call call{erase_matrix('A', a), erase_matrix('B', b), erase_matrix('C', c), options, {links, count}};
    return use(call);
  }
}

}  // namespace tilegemm::detail
