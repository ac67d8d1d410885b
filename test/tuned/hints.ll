; Accesses stay non-temporal, and the threshold for loops counts a product's vector operations.
; RUN: matrixopt -mtriple=x86_64-linux-gnu -mcpu=haswell %s | FileCheck %s
; RUN: matrixopt %s | FileCheck %s
; RUN: matrixopt -fuse-matrix-loops-threshold=200 %s | FileCheck %s --check-prefix=LOOPS
; RUN: matrixopt -fuse-matrix-loops-threshold=2000 %s | FileCheck %s --check-prefix=UNROLLED

; CHECK: load {{.*}}, !nontemporal
; CHECK: store {{.*}}, !nontemporal
; LOOPS: phi
; UNROLLED-NOT: phi
define void @product(ptr noalias %A, ptr noalias %B, ptr noalias %C) {
  %a = load <64 x float>, ptr %A, align 64, !nontemporal !0
  %b = load <64 x float>, ptr %B, align 64
  %c = call <64 x float> @llvm.matrix.multiply(<64 x float> %a, <64 x float> %b, i32 8, i32 8, i32 8)
  store <64 x float> %c, ptr %C, align 64, !nontemporal !0
  ret void
}

!0 = !{i32 1}
