// As many kinds of IR as clang can be made to write, for test_reader.py. It is compiled, never run.
#include <algorithm>
#include <atomic>
#include <cstdarg>
#include <map>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

using Matrix = float __attribute__((matrix_type(3, 5)));
using Square = float __attribute__((matrix_type(3, 3)));
using Lanes = int __attribute__((vector_size(16)));

void observe(const void *);
int renamed(int) asm("a name, with \"quotes\" (and %0) [in] {it}");

struct Größe {
  virtual ~Größe() = default;
  virtual Square gram(const Matrix &m) const { return m * __builtin_matrix_transpose(m); }
  std::string name;
};

struct __attribute__((packed)) Packed {
  char tag;
  long double wide;
  unsigned bits : 5;
};

std::unique_ptr<Größe> 作る() { return std::make_unique<Größe>(); }

Square containers(const std::map<std::string, Matrix> &named, std::vector<float> &traces, Square total) {
  static thread_local std::string last = "%1 = \"load\", ; }\n";
  for (const auto &[name, m] : named) {
    try {
      Square größe = m * __builtin_matrix_transpose(m);
      traces.push_back(größe[0][0] + traces.at(name.size()));
      total += größe;
      last = name;
    } catch (const std::out_of_range &error) {
      throw std::runtime_error(name + error.what());
    } catch (...) {
      total = total * total;
    }
  }
  std::nth_element(traces.begin(), traces.begin() + 1, traces.end());
  return total;
}

Square computed_goto(const unsigned char *code, Square m) {
  static void *const targets[] = {&&square, &&flip, &&done};
  goto *targets[*code++];
square:
  m = m * m;
  goto *targets[*code++];
flip:
  m = __builtin_matrix_transpose(m);
  goto *targets[*code++];
done:
  return m;
}

int assembly(int x, Square *m) {
  asm volatile("# %0, \"quoted\" (%%1) }" : "+r"(x) : : "memory");
  *m = *m * *m;
  asm goto("# %l1" : : "r"(x) : : elsewhere);
  return renamed(x);
elsewhere:
  return 0;
}

long atomics(std::atomic<long> &counter, long expected, Square *m) {
  Square before = *m;
  counter.fetch_add(2, std::memory_order_acq_rel);
  std::atomic_signal_fence(std::memory_order_seq_cst);
  counter.compare_exchange_weak(expected, counter.load(std::memory_order_acquire));
  *m = before * before;
  counter.store(1, std::memory_order_release);
  return expected;
}

double variadic(int count, ...) {
  va_list arguments;
  va_start(arguments, count);
  double values[count];
  for (int n = 0; n < count; ++n)
    values[n] = va_arg(arguments, double);
  va_end(arguments);
  observe(values);
  return count > 9 ? variadic(2, 1.0, values[1]) : values[0];
}

Lanes odd_types(Packed packed, _Complex double z, __int128 big, Lanes lanes, volatile int *port) {
  switch (packed.tag) {
  case 1:
  case 2:
    return __builtin_shufflevector(lanes, -lanes, 7, 0, -1, 2);
  case 9:
    lanes[packed.bits & 3] = int(big / 3) + int(__real__(z * z) * packed.wide);
    break;
  case 40:
    *port = 1;
  }
  return lanes > 0 ? lanes : lanes << 2;
}
