// Reads a memory image from standard input, calls `kernel` on it, and writes the image back.
// The input is the page count, the arguments, the pages, and a protection byte for each page.

typedef unsigned long word;
enum { PROT_READ = 1, PROT_WRITE = 2, MAP_PRIVATE_ANONYMOUS = 0x22, HEAP_HEADER = 16 };

#if defined __arm__
enum { READ = 3, WRITE = 4, EXIT = 1, MMAP = 192, MPROTECT = 125 };
#define TRAP "svc 0"
#define NUMBER_REGISTER "r7"
#define REGISTER(n) "r" #n
#else
enum { READ = 63, WRITE = 64, EXIT = 93, MMAP = 222, MPROTECT = 226 };
#if defined __riscv
#define TRAP "ecall"
#define NUMBER_REGISTER "a7"
#define REGISTER(n) "a" #n
#else
#define TRAP "svc 0"
#define NUMBER_REGISTER "x8"
#define REGISTER(n) "x" #n
#endif
#endif

static long system_call(long number, long a, long b, long c, long d) {
  register long n __asm__(NUMBER_REGISTER) = number, x0 __asm__(REGISTER(0)) = a;
  register long x1 __asm__(REGISTER(1)) = b, x2 __asm__(REGISTER(2)) = c, x3 __asm__(REGISTER(3)) = d;
  register long x4 __asm__(REGISTER(4)) = -1, x5 __asm__(REGISTER(5)) = 0;
  __asm__ volatile(TRAP : "+r"(x0) : "r"(n), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5) : "memory");
  return x0;
}

static void require(int condition) {
  if (!condition) system_call(EXIT, 1, 0, 0, 0);
}

static char *map(word size) {
  long address = system_call(MMAP, 0, size, PROT_READ | PROT_WRITE, MAP_PRIVATE_ANONYMOUS);
  require((word)address < (word)-PAGE);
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
void raise(int signal) { abort(); }
void _Unwind_Resume(void) { abort(); }
void __gcc_personality_v0(void) { abort(); }

#if defined __arm__
#define EXTREMES(type, suffix) \
  type fmin##suffix(type a, type b) { return a < b || b != b ? a : b; } \
  type fmax##suffix(type a, type b) { return a > b || b != b ? a : b; }
EXTREMES(float, f)
EXTREMES(double, )
#define ALIGNED(n) \
  void __aeabi_memcpy##n(void *to, const void *from, word size) { memmove(to, from, size); } \
  void __aeabi_memmove##n(void *to, const void *from, word size) { memmove(to, from, size); } \
  void __aeabi_memset##n(void *to, word size, int byte) { memset(to, byte, size); } \
  void __aeabi_memclr##n(void *to, word size) { memset(to, 0, size); }
ALIGNED() ALIGNED(4) ALIGNED(8)
// libgcc has these under other names. They take their floats in integer registers.
#define RENAMED(ours, theirs) __asm__(".globl " #ours "\n.type " #ours ", %function\n" #ours ": b " #theirs);
RENAMED(__aeabi_d2h, __gnu_d2h_ieee)
RENAMED(__aeabi_f2h, __gnu_f2h_ieee)
RENAMED(__aeabi_h2f, __gnu_h2f_ieee)
void __aeabi_unwind_cpp_pr0(void) {}
void __aeabi_unwind_cpp_pr1(void) {}
#endif

// The arguments come as words, and a kernel that takes fewer ignores the rest.
enum { ARGUMENTS = 128 };
#define EIGHT(f, n) f(n), f(n + 1), f(n + 2), f(n + 3), f(n + 4), f(n + 5), f(n + 6), f(n + 7)
#define THIRTY_TWO(f, n) EIGHT(f, n), EIGHT(f, n + 8), EIGHT(f, n + 16), EIGHT(f, n + 24)
#define ALL(f) THIRTY_TWO(f, 0), THIRTY_TWO(f, 32), THIRTY_TWO(f, 64), THIRTY_TWO(f, 96)
#define PARAMETER(n) word
#define ARGUMENT(n) (header.arguments[n].number + header.arguments[n].is_offset * (word)pages)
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
