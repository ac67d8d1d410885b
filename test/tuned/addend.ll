; The sums of C + A·B start from C only if the product and the addition both allow it.
; RUN: matrixopt -mtriple=x86_64-linux-gnu -mcpu=x86-64-v4 %s | FileCheck %s

define void @both(ptr noalias %A, ptr noalias %B, ptr noalias %C) {
; CHECK-LABEL: @both(
; CHECK-NOT: fadd
; CHECK: ret void
  %a = load <4096 x float>, ptr %A, align 4
  %b = load <4096 x float>, ptr %B, align 4
  %c = load <4096 x float>, ptr %C, align 4
  %p = call reassoc contract <4096 x float> @llvm.matrix.multiply.v4096f32.v4096f32.v4096f32(<4096 x float> %a, <4096 x float> %b, i32 64, i32 64, i32 64)
  %s = fadd reassoc contract <4096 x float> %c, %p
  store <4096 x float> %s, ptr %C, align 4
  ret void
}

define void @only_the_product(ptr noalias %A, ptr noalias %B, ptr noalias %C) {
; CHECK-LABEL: @only_the_product(
; CHECK: fadd contract <
  %a = load <4096 x float>, ptr %A, align 4
  %b = load <4096 x float>, ptr %B, align 4
  %c = load <4096 x float>, ptr %C, align 4
  %p = call reassoc contract <4096 x float> @llvm.matrix.multiply.v4096f32.v4096f32.v4096f32(<4096 x float> %a, <4096 x float> %b, i32 64, i32 64, i32 64)
  %s = fadd contract <4096 x float> %c, %p
  store <4096 x float> %s, ptr %C, align 4
  ret void
}

define void @only_the_addition(ptr noalias %A, ptr noalias %B, ptr noalias %C) {
; CHECK-LABEL: @only_the_addition(
; CHECK: fadd reassoc contract <
  %a = load <4096 x float>, ptr %A, align 4
  %b = load <4096 x float>, ptr %B, align 4
  %c = load <4096 x float>, ptr %C, align 4
  %p = call contract <4096 x float> @llvm.matrix.multiply.v4096f32.v4096f32.v4096f32(<4096 x float> %a, <4096 x float> %b, i32 64, i32 64, i32 64)
  %s = fadd reassoc contract <4096 x float> %c, %p
  store <4096 x float> %s, ptr %C, align 4
  ret void
}
