// A frame is aligned to 16 bytes only, whatever matrices and temporaries it holds.
// FLAGS: -std=c++20 -O2 -march=native
// FLAGS: -std=c++20 -O0 -march=native
// FLAGS: -std=c++20 -O2 -march=native -flto=thin -fuse-ld=lld-22
#include <cassert>
#include <coroutine>
#include <cstdlib>

static int offset, frames;

struct Task {
  struct promise_type {
    static void *operator new(size_t size) {
      frames++;
      return (char *)aligned_alloc(4096, (size + 8191) / 4096 * 4096) + offset;
    }
    static void operator delete(void *frame) {
      frames--;
      free((char *)frame - offset);
    }
    Task get_return_object() { return {std::coroutine_handle<promise_type>::from_promise(*this)}; }
    std::suspend_always initial_suspend() { return {}; }
    std::suspend_always final_suspend() noexcept { return {}; }
    void return_void() {}
    void unhandled_exception() {}
  };
  std::coroutine_handle<promise_type> handle;
};

template <int N> using Square = float __attribute__((matrix_type(N, N)));

template <int N> __attribute__((noinline)) Task power(Square<N> *a, Square<N> *out) {
  Square<N> held = *a * *a * *a;
  co_await std::suspend_always{};
  *out = held * *a;
}

template <int N> void check() {
  static Square<N> a, out;
  for (int n = 0; n < N * N; n++) ((float *)&a)[n] = 1;
  for (offset = 0; offset < 128; offset += 16) {
    Task task = power<N>(&a, &out);
    while (!task.handle.done()) task.handle.resume();
    task.handle.destroy();
    assert(out[N - 1][N - 1] == N * N * N && frames == 0);
  }
}

int main() { check<4>(), check<12>(); }
