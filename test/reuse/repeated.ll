; NOTE: scripts/update_checks.py wrote the checks that match whole lines.
; RUN: matrixopt -passes=matrix-reuse %s | FileCheck %s --match-full-lines

; The one that stays has only the flags of both.
define <4 x double> @product(<6 x double> %a, <6 x double> %b) {
; CHECK-LABEL: define <4 x double> @product(<6 x double> %a, <6 x double> %b) {
; CHECK-NEXT:   [[FIRST:%.+]] = call nnan <4 x double> @llvm.matrix.multiply.v4f64.v6f64.v6f64(<6 x double> %a, <6 x double> %b, i32 2, i32 3, i32 2)
; CHECK-NEXT:   [[SUM:%.+]] = fadd <4 x double> [[FIRST]], [[FIRST]]
; CHECK-NEXT:   ret <4 x double> [[SUM]]
; CHECK-NEXT: }
  %first = call nnan contract <4 x double> @llvm.matrix.multiply.v4f64.v6f64.v6f64(<6 x double> %a, <6 x double> %b, i32 2, i32 3, i32 2)
  %second = call nnan reassoc <4 x double> @llvm.matrix.multiply.v4f64.v6f64.v6f64(<6 x double> %a, <6 x double> %b, i32 2, i32 3, i32 2)
  %sum = fadd <4 x double> %first, %second
  ret <4 x double> %sum
}

define <6 x i32> @through_loads_and_sums(ptr %A, <6 x i32> %b, ptr noalias %C) {
; CHECK-LABEL: define <6 x i32> @through_loads_and_sums(ptr %A, <6 x i32> %b, ptr noalias %C) {
; CHECK-NEXT:   [[A1:%.+]] = load <6 x i32>, ptr %A, align 4
; CHECK-NEXT:   [[SUM1:%.+]] = add <6 x i32> [[A1]], %b
; CHECK-NEXT:   [[T1:%.+]] = call <6 x i32> @llvm.matrix.transpose.v6i32(<6 x i32> [[SUM1]], i32 2, i32 3)
; CHECK-NEXT:   store <6 x i32> [[T1]], ptr %C, align 4
; CHECK-NEXT:   ret <6 x i32> [[T1]]
; CHECK-NEXT: }
  %a1 = load <6 x i32>, ptr %A, align 4
  %sum1 = add nsw <6 x i32> %a1, %b
  %t1 = call <6 x i32> @llvm.matrix.transpose.v6i32(<6 x i32> %sum1, i32 2, i32 3)
  store <6 x i32> %t1, ptr %C, align 4
  %a2 = load <6 x i32>, ptr %A, align 4
  %sum2 = add <6 x i32> %a2, %b
  %t2 = call <6 x i32> @llvm.matrix.transpose.v6i32(<6 x i32> %sum2, i32 2, i32 3)
  ret <6 x i32> %t2
}

define <6 x double> @in_a_dominated_block(<6 x double> %a, i1 %which) {
; CHECK-LABEL: define <6 x double> @in_a_dominated_block(<6 x double> %a, i1 %which) {
; CHECK-NEXT: [[ENTRY:[^ ,]+]]:{{.*}}
; CHECK-NEXT:   [[FIRST:%.+]] = call <6 x double> @llvm.matrix.transpose.v6f64(<6 x double> %a, i32 2, i32 3)
; CHECK-NEXT:   br i1 %which, label %[[THEN:[^ ,]+]], label %[[ELSE:[^ ,]+]]
; CHECK-EMPTY:
; CHECK-NEXT: [[THEN]]:{{.*}}
; CHECK-NEXT:   ret <6 x double> [[FIRST]]
; CHECK-EMPTY:
; CHECK-NEXT: [[ELSE]]:{{.*}}
; CHECK-NEXT:   ret <6 x double> [[FIRST]]
; CHECK-NEXT: }
entry:
  %first = call <6 x double> @llvm.matrix.transpose.v6f64(<6 x double> %a, i32 2, i32 3)
  br i1 %which, label %then, label %else
then:
  %second = call <6 x double> @llvm.matrix.transpose.v6f64(<6 x double> %a, i32 2, i32 3)
  ret <6 x double> %second
else:
  ret <6 x double> %first
}
