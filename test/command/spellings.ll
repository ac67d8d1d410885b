; opt's spellings of one request all give the same output.
; RUN: matrixopt -passes=lower-matrix-intrinsics -matrix-allow-contract %s -S -o %t
; RUN: FileCheck %s < %t
; RUN: matrixopt --passes lower-matrix-intrinsics --matrix-allow-contract=true %s | diff %t -
; RUN: matrixopt -p lower-matrix-intrinsics -matrix-allow-contract=1 -o=- -- %s | diff %t -
; RUN: matrixopt -lower-matrix-intrinsics -matrix-allow-contract -verify-dom-info -opaque-pointers %s | diff %t -
; RUN: matrixopt -lower-matrix-intrinsics-minimal -matrix-allow-contract %s | diff %t -
; RUN: matrixopt -passes='module(function(lower-matrix-intrinsics,verify<domtree>)),verify' \
; RUN:   -matrix-allow-contract %s | diff %t -

; The last value of a repeated flag holds.
; RUN: matrixopt -matrix-allow-contract -matrix-allow-contract=false < %s | FileCheck %s --check-prefix=EXACT

; CHECK: ModuleID = '{{.*}}spellings.ll'
; CHECK-NEXT: source_filename = "{{.*}}spellings.ll"
; CHECK: call contract <1 x float> @llvm.fmuladd

; EXACT: ModuleID = '<stdin>'
; EXACT-NEXT: source_filename = "<stdin>"
; EXACT-NOT: fmuladd
; EXACT: fadd <1 x float>
; EXACT-NOT: fmuladd

define <4 x float> @square(<4 x float> %a) {
  %r = call <4 x float> @llvm.matrix.multiply(<4 x float> %a, <4 x float> %a, i32 2, i32 2, i32 2)
  ret <4 x float> %r
}
