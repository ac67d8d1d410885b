/* A whole AArch64 Linux program with no C library, so that no cross toolchain is needed. It reads a
 * header and a block of memory, calls `kernel` once on that memory, and writes the block back. */
#include <stddef.h>

enum { READ = 63, WRITE = 64, EXIT = 93, CAPACITY = 1 << 24 };

void kernel(void *a, void *b, void *c, size_t n);

static _Alignas(64) char memory[CAPACITY], heap[CAPACITY];
static size_t heap_used;

static long system_call(long number, long first, void *second, size_t third) {
  register long x8 __asm__("x8") = number, x0 __asm__("x0") = first;
  register long x1 __asm__("x1") = (long)second, x2 __asm__("x2") = third;
  __asm__ volatile("svc 0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2) : "memory");
  return x0;
}

static void transfer(long direction, int file, void *start, size_t size) {
  for (size_t done = 0; done < size;) {
    long count = system_call(direction, file, (char *)start + done, size - done);
    if (count <= 0)
      system_call(EXIT, 1, NULL, 0);
    done += count;
  }
}

/* These count towards a kernel's estimate when it calls them, so they move whole vectors. */
typedef char Chunk __attribute__((vector_size(32), aligned(1), may_alias));

void *memcpy(void *to, const void *from, size_t size) {
  size_t i = 0;
  for (; i + sizeof(Chunk) <= size; i += sizeof(Chunk))
    *(Chunk *)((char *)to + i) = *(const Chunk *)((const char *)from + i);
  for (; i < size; i++)
    ((char *)to)[i] = ((const char *)from)[i];
  return to;
}

void *memmove(void *to, const void *from, size_t size) {
  if ((size_t)to - (size_t)from >= size)
    return memcpy(to, from, size);
  while (size--)
    ((char *)to)[size] = ((const char *)from)[size];
  return to;
}

void *memset(void *to, int byte, size_t size) {
  for (size_t i = 0; i < size; i++)
    ((char *)to)[i] = byte;
  return to;
}

void *aligned_alloc(size_t alignment, size_t size) {
  size_t start = (heap_used + alignment - 1) & -alignment;
  heap_used = start + size;
  return heap_used <= CAPACITY ? heap + start : NULL;
}

void *malloc(size_t size) { return aligned_alloc(16, size); }
void free(void *block) {}
void abort(void) { system_call(EXIT, 1, NULL, 0); }

/* The trace of the kernel is what runs between this function's first and last instructions. */
__attribute__((noinline, disable_tail_calls)) void traced(void *a, void *b, void *c, size_t n) {
  kernel(a, b, c, n);
}

void _start(void) {
  struct {
    size_t size, a, b, c, n;
  } header;
  transfer(READ, 0, &header, sizeof header);
  if (header.size > CAPACITY)
    abort();
  transfer(READ, 0, memory, header.size);
  traced(memory + header.a, memory + header.b, memory + header.c, header.n);
  transfer(WRITE, 1, memory, header.size);
  system_call(EXIT, 0, NULL, 0);
}
