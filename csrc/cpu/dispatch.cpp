// Chooses the instruction set at run time.
#include <atomic>
#include <stdexcept>

#include "cpu/kernels.h"

namespace serigraph::cpu {

extern const Kernels baseline_kernels, avx2_kernels, avx512_kernels;

namespace {

struct Isa {
  const char* name;
  const Kernels* kernels;
};

std::vector<Isa> detect() {
  std::vector<Isa> found{{"baseline", &baseline_kernels}};
#ifdef __x86_64__
  __builtin_cpu_init();
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) return found;
  found.push_back({"avx2", &avx2_kernels});
  if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
      __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl") &&
      __builtin_cpu_supports("avx512vnni") && __builtin_cpu_supports("avx512vpopcntdq")) {
    found.push_back({"avx512", &avx512_kernels});
  }
#endif
  return found;
}

const std::vector<Isa> supported = detect();
std::atomic<const Isa*> current{&supported.back()};

}  // namespace

const Kernels& kernels() { return *current.load()->kernels; }

std::string current_isa() { return current.load()->name; }

std::vector<std::string> supported_isas() {
  std::vector<std::string> names;
  for (const Isa& isa : supported) names.push_back(isa.name);
  return names;
}

void set_isa(const std::string& name) {
  for (const Isa& isa : supported) {
    if (name == isa.name) return current.store(&isa);
  }
  throw std::invalid_argument("this processor has no instruction set named " + name);
}

}  // namespace serigraph::cpu
