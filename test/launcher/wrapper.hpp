struct Wrapper {
  using Raw = float __attribute__((matrix_type(6, 6)));
  Raw raw;
  Wrapper transposed() const { return {__builtin_matrix_transpose(raw)}; }
  Wrapper times(const Wrapper &other) const { return {raw * other.raw}; }
  Wrapper &operator*=(const Wrapper &other) { return *this = times(other); }
};
inline Wrapper operator*(const Wrapper &a, const Wrapper &b) { return a.times(b); }
inline void multiply_into(Wrapper *out, const Wrapper *a, const Wrapper *b) { out->raw = a->raw * b->raw; }
