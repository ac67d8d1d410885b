; A value read with two shapes is valid, unless -verify-matrix-shapes is given.
; RUN: matrixopt %s | FileCheck %s --check-prefix=LOWERED
; RUN: not matrixopt -verify-matrix-shapes %s 2>&1 | FileCheck %s
; RUN: not matrixopt -verify-matrix-shapes -passes='lower-matrix-intrinsics<minimal>' %s 2>&1 | FileCheck %s
; RUN: not matrixopt -verify-matrix-shapes -mtriple=x86_64-linux-gnu %s 2>&1 | FileCheck %s

; CHECK-NOT: {{Traceback|@agrees}}
; CHECK: error: {{.*}}in function @disagrees: conflicting shapes (2x3 vs 3x2)
; CHECK-NEXT: %a = call <6 x double> @llvm.matrix.column.major.load
; CHECK-NOT: Traceback

define <6 x double> @agrees(ptr %A) {
  %a = call <6 x double> @llvm.matrix.column.major.load.v6f64.i64(ptr %A, i64 2, i1 false, i32 2, i32 3)
  %t = call <6 x double> @llvm.matrix.transpose.v6f64(<6 x double> %a, i32 2, i32 3)
  ret <6 x double> %t
}

; The three columns are joined, and cut again into two.
define <6 x double> @disagrees(ptr %A) {
; LOWERED-LABEL: @disagrees(
; LOWERED-COUNT-3: load <2 x double>
; LOWERED: [[FLAT:%.+]] = shufflevector <4 x double> {{.*}}, <6 x i32> <i32 0, i32 1, i32 2, i32 3, i32 4, i32 5>
; LOWERED-NEXT: shufflevector <6 x double> [[FLAT]], <6 x double> poison, <3 x i32> <i32 0, i32 1, i32 2>
; LOWERED-NEXT: shufflevector <6 x double> [[FLAT]], <6 x double> poison, <3 x i32> <i32 3, i32 4, i32 5>
  %a = call <6 x double> @llvm.matrix.column.major.load.v6f64.i64(ptr %A, i64 2, i1 false, i32 2, i32 3)
  %t = call <6 x double> @llvm.matrix.transpose.v6f64(<6 x double> %a, i32 3, i32 2)
  ret <6 x double> %t
}
