; Seven rows on SSE are blocks of 4, 2 and 1, unless the threshold covers the 96 bits of the last three.
; RUN: matrixopt -passes=lower-matrix-intrinsics %s | FileCheck %s --check-prefixes=CHECK,HALVED
; RUN: matrixopt -passes=lower-matrix-intrinsics -matrix-split-matmul-remainder-over-threshold=95 %s \
; RUN:   | FileCheck %s --check-prefixes=CHECK,HALVED
; RUN: matrixopt -passes=lower-matrix-intrinsics -matrix-split-matmul-remainder-over-threshold=96 %s \
; RUN:   | FileCheck %s --check-prefixes=CHECK,WHOLE

target triple = "x86_64-unknown-linux-gnu"

define <7 x float> @seven_rows(<7 x float> %a, <1 x float> %b) {
; CHECK-LABEL: @seven_rows(
; CHECK: fmul <4 x float>
; HALVED: fmul <2 x float>
; HALVED: fmul <1 x float>
; WHOLE: fmul <3 x float>
; CHECK-NOT: fmul
  %c = call <7 x float> @llvm.matrix.multiply.v7f32.v7f32.v1f32(<7 x float> %a, <1 x float> %b, i32 7, i32 1, i32 1)
  ret <7 x float> %c
}
