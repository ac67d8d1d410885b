; Lanes narrower than a float are frozen before the cast that a fence needs, so that padding cannot
; poison its neighbours. A target without vectors gets no fence: NVPTX cannot compile one.
; RUN: matrixopt -mtriple=x86_64 -mcpu=haswell %s | FileCheck %s --check-prefix=AVX2
; RUN: matrixopt -mtriple=nvptx64 %s | FileCheck %s --check-prefix=SCALAR

; AVX2:      [[FROZEN:%.+]] = freeze <16 x i16>
; AVX2-NEXT: [[FLOATS:%.+]] = bitcast <16 x i16> [[FROZEN]] to <8 x float>
; AVX2-NEXT: @llvm.arithmetic.fence.v8f32(<8 x float> [[FLOATS]])

; SCALAR-LABEL: @product(
; SCALAR-NOT: fence
; SCALAR: ret void
define void @product(ptr noalias %A, ptr noalias %B, ptr noalias %C) {
  %a = load <66 x i16>, ptr %A, align 2
  %b = load <30 x i16>, ptr %B, align 2
  %c = call <55 x i16> @llvm.matrix.multiply(<66 x i16> %a, <30 x i16> %b, i32 11, i32 6, i32 5)
  store <55 x i16> %c, ptr %C, align 2
  ret void
}
