// Reads a memory image from standard input, calls `kernel` on it, and writes the image back.
// The input is the page count, the arguments, the pages, and a protection byte for each page.

typedef unsigned long word;
enum { READ = 63, WRITE = 64, EXIT = 93, MMAP = 222, MPROTECT = 226 };
enum { PROT_READ = 1, PROT_WRITE = 2, MAP_PRIVATE_ANONYMOUS = 0x22, HEAP_HEADER = 16 };

static long system_call(long number, long a, long b, long c, long d) {
  register long x8 __asm__("x8") = number, x0 __asm__("x0") = a, x1 __asm__("x1") = b;
  register long x2 __asm__("x2") = c, x3 __asm__("x3") = d, x4 __asm__("x4") = -1, x5 __asm__("x5") = 0;
  __asm__ volatile("svc 0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5) : "memory");
  return x0;
}

static void require(int condition) {
  if (!condition) system_call(EXIT, 1, 0, 0, 0);
}

static char *map(word size) {
  long address = system_call(MMAP, 0, size, PROT_READ | PROT_WRITE, MAP_PRIVATE_ANONYMOUS);
  require(address > 0);
  return (char *)address;
}

static void transfer(long call, void *data, word size) {
  for (word done = 0; done < size;) {
    long count = system_call(call, call == WRITE, (long)data + done, size - done, 0);
    require(count > 0);
    done += count;
  }
}

// What generated code may ask of a C library.

void *memmove(void *to, const void *from, word size) {
  for (word n = 0; n < size; n++) {
    word i = to < from ? n : size - 1 - n;
    ((char *)to)[i] = ((const char *)from)[i];
  }
  return to;
}

void *memcpy(void *to, const void *from, word size) { return memmove(to, from, size); }

void *memset(void *to, int byte, word size) {
  while (size) ((char *)to)[--size] = byte;
  return to;
}

void *malloc(word size) { return map(size + HEAP_HEADER) + HEAP_HEADER; }
void *aligned_alloc(word alignment, word size) { return map(size); }
void free(void *block) {}
void abort(void) { require(0); }

// Every argument is one word, so a kernel that takes fewer ignores the rest.
#define EIGHT(f, n) f(n), f(n + 1), f(n + 2), f(n + 3), f(n + 4), f(n + 5), f(n + 6), f(n + 7)
#define ALL(f) \
  EIGHT(f, 0), EIGHT(f, 8), EIGHT(f, 16), EIGHT(f, 24), EIGHT(f, 32), EIGHT(f, 40), EIGHT(f, 48), EIGHT(f, 56)
#define PARAMETER(n) word
#define ARGUMENT(n) (header.arguments[n].number + header.arguments[n].is_offset * (word)pages)
_Static_assert(ARGUMENTS == 64, "ALL must list every argument");
void kernel(ALL(PARAMETER));

void _start(void) {
  struct {
    word page_count;
    struct { word is_offset, number; } arguments[ARGUMENTS];
  } header;
  transfer(READ, &header, sizeof header);
  word size = header.page_count * PAGE;
  char *pages = map(size), *protections = map(header.page_count);
  transfer(READ, pages, size);
  transfer(READ, protections, header.page_count);
  for (word page = 0; page < header.page_count; page++)
    require(system_call(MPROTECT, (long)pages + page * PAGE, PAGE, protections[page], 0) == 0);
  kernel(ALL(ARGUMENT));
  require(system_call(MPROTECT, (long)pages, size, PROT_READ, 0) == 0);
  transfer(WRITE, pages, size);
  system_call(EXIT, 0, 0, 0, 0);
}
