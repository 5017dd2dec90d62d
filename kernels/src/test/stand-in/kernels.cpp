// The product's kernels. The build makes each of their loads and stores call a check in grid.cpp.
#include <type_traits>
#include <utility>

#include "dialect.h"
#include "tensor_cores.h"
#include "sources.inc"  // Includes every .cu file.

namespace {

template <auto function>
struct Entry;

template <class... Types, void (*function)(Types...)>
struct Entry<function> {
  static constexpr stand_in::Parameter PARAMETERS[] = {{sizeof(Types), std::is_pointer_v<Types>}...};

  template <size_t... I>
  static void unpack(void* const* arguments, std::index_sequence<I...>) {
    function(*static_cast<const Types*>(arguments[I])...);
  }

  // Inlining everything spares each thread a copy of the larger structs.
  __attribute__((flatten)) static void runThread(void* const* arguments) {
    unpack(arguments, std::index_sequence_for<Types...>{});
  }

  static constexpr stand_in::Kernel named(const char* name) {
    return {name, runThread, PARAMETERS, sizeof...(Types)};
  }
};

}  // namespace

const unsigned stand_in::MAX_THREADS = BLOCK;

#define ENTRY(name) Entry<name>::named(#name),
const stand_in::Kernel stand_in::KERNELS[] = {
#include "entries.inc"  // An ENTRY for each of them.
    {}};
