; In a strictfp function all arithmetic is constrained, and stays on its side of a call.
; RUN: matrixopt -mtriple=x86_64-linux-gnu -mcpu=haswell %s | FileCheck %s

; CHECK-LABEL: @sum(
; CHECK: phi i64
; CHECK: @llvm.experimental.constrained.fadd.v8f32({{.*}}, metadata !"round.upward", metadata !"fpexcept.ignore")
; CHECK-NOT: 4096 x float
define void @sum(ptr %A, ptr noalias %B) strictfp {
  %a = load <4096 x float>, ptr %A
  %s = call <4096 x float> @llvm.experimental.constrained.fadd(<4096 x float> %a, <4096 x float> %a, metadata !"round.upward", metadata !"fpexcept.ignore") strictfp
  store <4096 x float> %s, ptr %B
  ret void
}

; CHECK-LABEL: @product(
; CHECK-NOT: = fmul
; CHECK: @llvm.experimental.constrained.fmul.{{.*}}, metadata !"round.dynamic", metadata !"fpexcept.strict")
; CHECK: call void @change_mode()
; CHECK-NOT: fmul
; CHECK: ret void
define void @product(ptr noalias %A, ptr noalias %B) strictfp {
  %a = load <16 x float>, ptr %A
  %p = call <16 x float> @llvm.matrix.multiply(<16 x float> %a, <16 x float> %a, i32 4, i32 4, i32 4) strictfp
  call void @change_mode() strictfp
  store <16 x float> %p, ptr %B
  ret void
}

declare void @change_mode()
