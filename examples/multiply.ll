; C = A·B for column-major matrices of doubles: A is 4x3, B is 3x2 and C is 4x2.

define void @multiply(ptr %a, ptr %b, ptr %c) {
  %lhs = load <12 x double>, ptr %a, align 8
  %rhs = load <6 x double>, ptr %b, align 8
  %product = call contract <8 x double> @llvm.matrix.multiply(<12 x double> %lhs, <6 x double> %rhs, i32 4, i32 3, i32 2)
  store <8 x double> %product, ptr %c, align 8
  ret void
}
