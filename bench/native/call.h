/* One call with its arguments bound. Four words cover our kernels and the kernels that the libraries
 * generate, so each is called directly, through no wrapper. `Call` in timing.py mirrors this. */
typedef void (*Function)(void *, void *, void *, void *);

typedef struct {
  Function function;
  void *arguments[4];
} Call;
