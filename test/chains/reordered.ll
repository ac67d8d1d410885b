; NOTE: scripts/update_checks.py wrote the checks that match whole lines.
; RUN: matrixopt -passes=matrix-chains %s | FileCheck %s --match-full-lines
; RUN: matrixopt -passes=matrix-chains -mtriple=aarch64-linux-gnu %s | FileCheck %s --match-full-lines

; (A·B)·v becomes A·(B·v), with only the flags that both products had.
define <8 x double> @vector_last(<64 x double> %a, <64 x double> %b, <8 x double> %v) {
; CHECK-LABEL: define <8 x double> @vector_last(<64 x double> %a, <64 x double> %b, <8 x double> %v) {
; CHECK-NEXT:   [[TMP1:%.+]] = call reassoc contract <8 x double> @llvm.matrix.multiply.v8f64.v64f64.v8f64(<64 x double> %b, <8 x double> %v, i32 8, i32 8, i32 1)
; CHECK-NEXT:   [[TMP2:%.+]] = call reassoc contract <8 x double> @llvm.matrix.multiply.v8f64.v64f64.v8f64(<64 x double> %a, <8 x double> [[TMP1]], i32 8, i32 8, i32 1)
; CHECK-NEXT:   ret <8 x double> [[TMP2]]
; CHECK-NEXT: }
  %ab = call reassoc nnan contract <64 x double> @llvm.matrix.multiply.v64f64.v64f64.v64f64(<64 x double> %a, <64 x double> %b, i32 8, i32 8, i32 8)
  %abv = call reassoc ninf contract <8 x double> @llvm.matrix.multiply.v8f64.v64f64.v8f64(<64 x double> %ab, <8 x double> %v, i32 8, i32 8, i32 1)
  ret <8 x double> %abv
}

; Integers need no flag.
define <8 x i32> @vector_first(<8 x i32> %v, <64 x i32> %a, <64 x i32> %b) {
; CHECK-LABEL: define <8 x i32> @vector_first(<8 x i32> %v, <64 x i32> %a, <64 x i32> %b) {
; CHECK-NEXT:   [[TMP1:%.+]] = call <8 x i32> @llvm.matrix.multiply.v8i32.v8i32.v64i32(<8 x i32> %v, <64 x i32> %a, i32 1, i32 8, i32 8)
; CHECK-NEXT:   [[TMP2:%.+]] = call <8 x i32> @llvm.matrix.multiply.v8i32.v8i32.v64i32(<8 x i32> [[TMP1]], <64 x i32> %b, i32 1, i32 8, i32 8)
; CHECK-NEXT:   ret <8 x i32> [[TMP2]]
; CHECK-NEXT: }
  %ab = call <64 x i32> @llvm.matrix.multiply.v64i32.v64i32.v64i32(<64 x i32> %a, <64 x i32> %b, i32 8, i32 8, i32 8)
  %vab = call <8 x i32> @llvm.matrix.multiply.v8i32.v8i32.v64i32(<8 x i32> %v, <64 x i32> %ab, i32 1, i32 8, i32 8)
  ret <8 x i32> %vab
}

; The cheapest order starts in the middle: A·((B·C)·D).
define <256 x i32> @narrow_middle(<64 x i32> %a, <64 x i32> %b, <64 x i32> %c, <64 x i32> %d) {
; CHECK-LABEL: define <256 x i32> @narrow_middle(<64 x i32> %a, <64 x i32> %b, <64 x i32> %c, <64 x i32> %d) {
; CHECK-NEXT:   [[TMP1:%.+]] = call <16 x i32> @llvm.matrix.multiply.v16i32.v64i32.v64i32(<64 x i32> %b, <64 x i32> %c, i32 4, i32 16, i32 4)
; CHECK-NEXT:   [[TMP2:%.+]] = call <64 x i32> @llvm.matrix.multiply.v64i32.v16i32.v64i32(<16 x i32> [[TMP1]], <64 x i32> %d, i32 4, i32 4, i32 16)
; CHECK-NEXT:   [[TMP3:%.+]] = call <256 x i32> @llvm.matrix.multiply.v256i32.v64i32.v64i32(<64 x i32> %a, <64 x i32> [[TMP2]], i32 16, i32 4, i32 16)
; CHECK-NEXT:   ret <256 x i32> [[TMP3]]
; CHECK-NEXT: }
  %ab = call <256 x i32> @llvm.matrix.multiply.v256i32.v64i32.v64i32(<64 x i32> %a, <64 x i32> %b, i32 16, i32 4, i32 16)
  %cd = call <256 x i32> @llvm.matrix.multiply.v256i32.v64i32.v64i32(<64 x i32> %c, <64 x i32> %d, i32 16, i32 4, i32 16)
  %abcd = call <256 x i32> @llvm.matrix.multiply.v256i32.v256i32.v256i32(<256 x i32> %ab, <256 x i32> %cd, i32 16, i32 16, i32 16)
  ret <256 x i32> %abcd
}
