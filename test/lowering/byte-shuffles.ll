; RUN: matrixopt -mtriple=x86_64-unknown-linux-gnu -mcpu=icelake-server %s -o %t.ll
; RUN: FileCheck %s < %t.ll
; RUN: matrixopt %t.ll -filetype=obj -o %t.o

; With poison lanes in these byte shuffles, x86 code generation never ends.
; CHECK: shufflevector <64 x i8> {{.*}} i32 5, i32 0, i32 0, i32 6,
define void @clamped_product(ptr %a, i64 %stride, ptr %b, ptr %floor, ptr %c) {
  %left = call <36 x i8> @llvm.matrix.column.major.load.v36i8.i64(ptr %a, i64 %stride, i1 false, i32 6, i32 6)
  %raw = load <42 x i8>, ptr %b, align 1
  %least = load <42 x i8>, ptr %floor, align 1
  %right = call <42 x i8> @llvm.umax.v42i8(<42 x i8> %raw, <42 x i8> %least)
  %product = call <42 x i8> @llvm.matrix.multiply.v42i8.v36i8.v42i8(<36 x i8> %left, <42 x i8> %right, i32 6, i32 6, i32 7)
  %twice = add <42 x i8> %product, %product
  store <42 x i8> %twice, ptr %c, align 1
  ret void
}
