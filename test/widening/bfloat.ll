; bfloat's dot products round in their own way, so only `fast` allows them.
; RUN: matrixopt -mtriple=x86_64-linux-gnu -mcpu=znver4 %s | FileCheck %s --check-prefixes=CHECK,X86
; RUN: matrixopt -mtriple=aarch64-linux-gnu -mcpu=neoverse-v1 %s | FileCheck %s --check-prefixes=CHECK,NEON

; CHECK-LABEL: @fast(
; X86: @llvm.x86.avx512bf16.dpbf16ps.512(
; NEON: @llvm.aarch64.neon.bfdot
define void @fast(ptr %A, ptr %B, ptr noalias %C) {
  %a = load <256 x bfloat>, ptr %A, align 2
  %a.wide = fpext <256 x bfloat> %a to <256 x float>
  %b = load <256 x bfloat>, ptr %B, align 2
  %b.wide = fpext <256 x bfloat> %b to <256 x float>
  %c = call fast <256 x float> @llvm.matrix.multiply(<256 x float> %a.wide, <256 x float> %b.wide, i32 16, i32 16, i32 16)
  store <256 x float> %c, ptr %C, align 4
  ret void
}

; CHECK-LABEL: @reordered(
; CHECK-NOT: {{dpbf16ps|bfdot}}
; CHECK: ret void
define void @reordered(ptr %A, ptr %B, ptr noalias %C) {
  %a = load <256 x bfloat>, ptr %A, align 2
  %a.wide = fpext <256 x bfloat> %a to <256 x float>
  %b = load <256 x bfloat>, ptr %B, align 2
  %b.wide = fpext <256 x bfloat> %b to <256 x float>
  %c = call reassoc contract <256 x float> @llvm.matrix.multiply(<256 x float> %a.wide, <256 x float> %b.wide, i32 16, i32 16, i32 16)
  store <256 x float> %c, ptr %C, align 4
  ret void
}
